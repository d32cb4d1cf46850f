"""The one list of questions, each with its options and its result class."""

import functools
import pkgutil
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
from basketry.output.question import Question
from basketry.output.result import Result

_imported = functools.cache(pkgutil.resolve_name)


class Entry(NamedTuple):
    home: str  # of the question, which is imported only when it is asked
    options: type[Asking]
    result: type[Result]

    @property
    def question(self) -> type[Question]:
        return _imported(f"basketry.{self.home}")


CATALOGUE = {
    "rules": Entry("rules.question:RuleQuestion", RuleOptions, Rules),
    "itemsets": Entry("itemsets.question:ItemsetQuestion", ItemsetOptions, Itemsets),
    "findings": Entry("questions.findings:FindingQuestion", FindingOptions, Rules),
    "compare": Entry("questions.compare:CompareQuestion", CompareOptions, Comparison),
    "next": Entry("questions.next:NextQuestion", NextOptions, Rules),
    "partners": Entry("questions.partners.question:PartnerQuestion", PartnerOptions, Partners),
}


def entry_for(options: Asking) -> Entry:
    return next(entry for entry in CATALOGUE.values() if type(options) is entry.options)
