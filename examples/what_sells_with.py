"""What sells with scones? Run from the project's root."""

import basketry

orders = basketry.read("examples/cafe.csv", basket="order", item="product")
rules = basketry.mine_rules(orders, antecedent="scone", max_consequent=1, min_confidence=0.1, top=5)
print(rules)
