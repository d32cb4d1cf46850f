"""The one list of questions, each with its options and its result class."""

from typing import NamedTuple

from basketry.api.results import Comparison, Itemsets, Partners, Rules
from basketry.common.options import (
    Asking,
    CompareOptions,
    FindingOptions,
    ItemsetOptions,
    NextOptions,
    PartnerOptions,
    RuleOptions,
)
from basketry.itemsets.question import ItemsetQuestion
from basketry.output.question import Question
from basketry.output.result import Result
from basketry.questions.compare import CompareQuestion
from basketry.questions.findings import FindingQuestion
from basketry.questions.next import NextQuestion
from basketry.questions.partners.question import PartnerQuestion
from basketry.rules.question import RuleQuestion


class Entry(NamedTuple):
    question: type[Question]
    options: type[Asking]
    result: type[Result]


CATALOGUE = {
    "rules": Entry(RuleQuestion, RuleOptions, Rules),
    "itemsets": Entry(ItemsetQuestion, ItemsetOptions, Itemsets),
    "findings": Entry(FindingQuestion, FindingOptions, Rules),
    "compare": Entry(CompareQuestion, CompareOptions, Comparison),
    "next": Entry(NextQuestion, NextOptions, Rules),
    "partners": Entry(PartnerQuestion, PartnerOptions, Partners),
}


def entry_for(options: Asking) -> Entry:
    return next(entry for entry in CATALOGUE.values() if type(options) is entry.options)
