"""Learn from January and February, check on March, then recommend. Run from the project's root."""

import basketry

columns = {"basket": "order", "item": "product"}
earlier = basketry.read("examples/cafe.csv", where="date < '2025-03-01'", **columns)
march = basketry.read("examples/cafe.csv", where="date >= '2025-03-01'", **columns)
rules = basketry.mine_rules(earlier, min_count=10, min_confidence=0.1, max_length=2)

score = rules.evaluate(march, top=3)
print(f"The hidden item was among three suggestions {score['hit_rate']:.0%} of the time;")
print(f"suggesting bestsellers: {score['bestseller_hit_rate']:.0%}.")
for row in rules.recommend(["tea", "jam"], top=2).to_pylist():
    print(f"With tea and jam, offer {row['item']} ({row['confidence']:.0%} take it).")
