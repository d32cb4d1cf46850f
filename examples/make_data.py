"""Write the example files. All are made up, with habits planted for mining to find."""

import csv
import datetime
import random
from pathlib import Path

HERE = Path(__file__).parent
# For each kind of visit: how common it is, and the chance of each product.
VISITS = [
    (24, {"espresso": 0.9, "croissant": 0.7, "orange juice": 0.2, "newspaper": 0.25}),
    (16, {"tea": 0.9, "scone": 0.8, "jam": 0.6, "clotted cream": 0.45}),
    (18, {"soup": 0.85, "bread roll": 0.8, "sparkling water": 0.3}),
    (16, {"sandwich": 0.9, "crisps": 0.6, "lemonade": 0.5}),
    (10, {"hot chocolate": 0.9, "marshmallows": 0.7, "cookie": 0.4}),
    (16, {"latte": 0.85, "carrot cake": 0.45, "cookie": 0.2}),
]
PRODUCTS = sorted({product for _, chances in VISITS for product in chances} | {"apple", "salad"})
MENU = {
    "hot drinks": {"espresso": 2.2, "latte": 3.1, "tea": 2.4, "hot chocolate": 3.3},
    "cold drinks": {"orange juice": 2.9, "lemonade": 2.6, "sparkling water": 1.8},
    "bakery": {
        "croissant": 2.3,
        "scone": 2.7,
        "cookie": 1.5,
        "carrot cake": 3.8,
        "bread roll": 0.9,
    },
    "lunch": {"soup": 5.5, "sandwich": 6.2, "salad": 6.8},
    "extras": {"jam": 0.5, "clotted cream": 0.8, "marshmallows": 0.4, "newspaper": 2.0},
    "snacks": {"crisps": 1.2, "apple": 0.7},
}


def orders(chance: random.Random):
    yield "order", "date", "product", "quantity"
    for number in range(1500):
        (visit,) = chance.choices([v for _, v in VISITS], [weight for weight, _ in VISITS])
        date = datetime.date(2025, 1, 1) + datetime.timedelta(days=number * 90 // 1500)
        for product in PRODUCTS:
            if chance.random() < visit.get(product, 0.025):
                yield 1001 + number, date, product, chance.choice([1, 1, 1, 2])


def menu(_chance: random.Random):
    yield "product", "category", "price"
    for category, prices in MENU.items():
        yield from ((product, category, price) for product, price in prices.items())


def visits(chance: random.Random):
    """Loyalty cards in two branches. The park is for children, and soup leads to a sandwich."""
    yield "order", "card", "branch", "date", "product"
    last: dict[int, list[str]] = {}
    for number in range(1200):
        card, branch = chance.randint(1, 150), chance.choice(["park", "station"])
        weights = [weight for weight, _ in VISITS]
        weights[4 if branch == "park" else 0] *= 3
        weights[3] *= 8 if "soup" in last.get(card, []) else 1
        (visit,) = chance.choices([v for _, v in VISITS], weights)
        date = datetime.date(2025, 4, 1) + datetime.timedelta(days=number * 90 // 1200)
        last[card] = [p for p in PRODUCTS if chance.random() < visit.get(p, 0.025)]
        yield from ((3001 + number, card, branch, date, product) for product in last[card])


def members(chance: random.Random):
    yield "member_id", "age", "plan", "uses_app", "district", "renewed"
    for number in range(600):
        age, plan = chance.randint(18, 79), chance.choice(["monthly", "monthly", "yearly"])
        uses_app = chance.random() < (0.7 if age < 45 else 0.3)
        renewed = chance.random() < (0.9 if plan == "yearly" else 0.7 if uses_app else 0.2)
        district = chance.choice(["north", "south", "centre"])
        yield number + 1, age, plan, ["no", "yes"][uses_app], district, ["no", "yes"][renewed]


if __name__ == "__main__":
    for name, rows in {"cafe": orders, "members": members, "menu": menu, "visits": visits}.items():
        with open(HERE / f"{name}.csv", "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows(random.Random(1)))
