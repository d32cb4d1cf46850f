"""What predicts whether a member renews? Run from the project's root."""

import basketry

members = basketry.read("examples/members.csv", layout="table", bins={"age": [18, 45, 80]})
rules = basketry.mine_rules(members, consequent="renewed=*", min_count=10, significance=0.05)
print(rules.sort("confidence"))
