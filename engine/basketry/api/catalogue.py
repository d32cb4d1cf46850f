"""The one list of questions, each with its options and its result class."""

from typing import NamedTuple

from basketry.api.results import Itemsets, Rules
from basketry.common.options import ItemsetOptions, Mining, RuleOptions
from basketry.itemsets.question import ItemsetQuestion
from basketry.output.question import Question
from basketry.output.result import Result
from basketry.rules.question import RuleQuestion


class Entry(NamedTuple):
    question: type[Question]
    options: type[Mining]
    result: type[Result]


CATALOGUE = {
    entry.result.kind.name: entry
    for entry in (
        Entry(RuleQuestion, RuleOptions, Rules),
        Entry(ItemsetQuestion, ItemsetOptions, Itemsets),
    )
}


def entry_for(options: Mining) -> Entry:
    return next(entry for entry in CATALOGUE.values() if type(options) is entry.options)
