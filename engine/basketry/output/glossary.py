"""What each column means, in words for the report and the workbook."""

MEANINGS = {
    "segment": "The part of the data that this row is about.",
    "items": "The items that are together.",
    "antecedent": "The items that a basket has.",
    "consequent": "The items that it then tends to have.",
    "item": "The item that this row is about.",
    "partner": "An item that is compared with it.",
    "basket": "The basket's key, or else its number from 0.",
    "rank": "The row's place among those of its item or basket; 1 is the best.",
    "count": "The number of baskets with all of the row's items.",
    "baskets": "The number of baskets in the segment.",
    "support": "The share of all baskets that have all of the row's items.",
    "value": "What the row's items bring in, in the baskets that have them all.",
    "confidence": "Of the baskets with the first items, the share that also have the second.",
    "lift": "How many times the usual rate the confidence is. 1 means no connection.",
    "leverage": "The share of all baskets that have both, beyond what chance would give. "
    "It favours rules that are both strong and common.",
    "conviction": "How many times as often the rule would fail by chance as it does. "
    "It is infinite for a rule that never fails.",
    "zhang": "From -1 to 1: how strongly the first items repel or attract the second.",
    "jaccard": "Of the baskets with either side, the share that have both.",
    "certainty": "How much of the way from the usual rate to certainty the rule goes.",
    "kulczynski": "The mean of the confidences in both directions.",
    "cosine": "The geometric mean of the confidences in both directions.",
    "all_confidence": "The lower of the confidences in both directions.",
    "imbalance": "From 0 to 1: how much commoner one side is than the other.",
    "odds_ratio": "The odds of the second items with the first, over their odds without.",
    "phi": "From -1 to 1: the correlation of the two sides.",
    "chi_squared": "How far the counts are from independence. Above 3.84 is unlikely by chance.",
    "fisher_p": "How often chance alone would put the sides together this often. Lower is surer.",
    "added_value": "The confidence less the usual rate.",
    "change": "The share in the second part less the share in the first.",
    "p": "How often chance alone would give so large a difference. Lower is surer.",
    "status": "Whether it meets the threshold in both parts, the second only (new) "
    "or the first only (gone).",
}
OF_ITEMS = "items", "antecedent", "consequent", "item", "partner"  # columns that take an ending
ENDINGS = {
    "count": "The number of baskets with the {}.",
    "size": "The number of items in the column {}.",
    "codes": "The codes for the column {}, which stay the same when labels change.",
    "label": "The name of the {}.",
}


def meaning_of(column: str) -> str:
    start, _, rest = column.partition("_")
    if column in MEANINGS or not rest:
        return MEANINGS.get(column, "")
    if start in ("first", "second"):
        own = meaning_of(rest)
        return own and f"In the {start} part: {own[0].lower()}{own[1:]}"
    return ENDINGS.get(rest, "").format(start) if start in OF_ITEMS else ""
