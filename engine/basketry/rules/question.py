"""The question about rules, and what to say when its thresholds hide some."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from basketry.common.options import RuleOptions, Usual
from basketry.common.wording import named, note, typed
from basketry.data.dataset import Dataset
from basketry.itemsets.advice import rounded_down, support_failed
from basketry.itemsets.kernels import index
from basketry.itemsets.question import ItemsetQuestion
from basketry.itemsets.top import QUICK_LOOK, Hopeless, best_of, best_of_segments
from basketry.output.display import shown
from basketry.output.ordering import Bar
from basketry.output.question import Question, pour
from basketry.output.sinks import Sink
from basketry.rules.kernels import columns, ratios, splitting
from basketry.rules.kernels.splitting import ANTECEDENT, CONSEQUENT
from basketry.rules.listing import list_rules
from basketry.rules.schema import RULES
from basketry.rules.space import NO_TESTS, RuleSpace
from basketry.rules.top import BOUNDED_BY_COUNT, RuleGoal
from basketry.runtime.run import Run

THRESHOLDS = ("min_confidence", "min_lift", "significance")
THRESHOLDS_ON_SIZE = ("max_length", "max_antecedent", "max_consequent")
LEFT_OUT_ROWS = 21  # among which one is sought that is not just a shown rule turned round


class RuleQuestion(Question):
    kind = RULES
    kernels = (*ItemsetQuestion.kernels, *(m.__name__ for m in (index, splitting, columns, ratios)))

    def __init__(self, run: Run, data: Dataset, options: RuleOptions) -> None:
        self.run, self.data, self.options = run, data, options
        self.space = RuleSpace.of(run, data, options)
        self.floor, self.schema, self.ranked_by = self.space.floor, self.space.schema, options.by

    @staticmethod
    def needing_threshold(options: RuleOptions) -> str | None:
        """Or else the best rules would be those of one basket."""
        is_implied = options.significance or (options.antecedent and options.min_confidence)
        is_bounded = options.by in BOUNDED_BY_COUNT or is_implied
        return f"Ranking with {typed(by=options.by)}" if options.top and not is_bounded else None

    def about(self) -> dict[str, Any]:
        values = {
            name: getattr(self.space.options, name) for name in THRESHOLDS + THRESHOLDS_ON_SIZE
        }
        values = {name: value for name, value in values.items() if value is not None}
        return {"thresholds": {"min_count": self.floor} | values}

    def answer(self, sink: Sink) -> int:
        top, limit = self.options.top, self.options.limit
        if not top:
            return list_rules(self.space, sink)
        if self.data.segments:
            listing = partial(list_rules, self.space)
            return pour(sink, best_of_segments(listing, sink, self.ranked_by, top), RULES, limit)
        rows = pour(
            sink, best := best_of(RuleGoal(self.space), min(top, limit + 1), limit), RULES, limit
        )
        if rows and isinstance(self.options.min_confidence, Usual) and not self.run.is_quiet:
            self._note_left_out(best, Bar.of(best[-1:], self.ranked_by) if rows == top else None)
        return rows

    def _note_left_out(self, best: pa.Table, bar: Bar | None) -> None:
        default, by = float(self.options.min_confidence), self.ranked_by
        floor = f"The default confidence of {default:.0%}"
        fix = f"Add {typed(min_confidence=0)} to rank all rules."
        unfloored = replace(self.options, min_confidence=0)
        if self.needing_threshold(unfloored) and not unfloored.has_threshold:
            fix = f"Give a lower {named('min_confidence')} to rank those too."
        # One item less makes the bar strict, since a rule that only ties is no better.
        bar = bar and bar._replace(size=bar.size - 1)
        try:
            goal = RuleGoal(self.space.changed(min_confidence=0), below_confidence=default)
            others = best_of(goal, LEFT_OUT_ROWS, 0, bar, QUICK_LOOK)
        except Hopeless as refusal:
            if not len(others := refusal.found):
                note(f"{floor} may have left out better rules. {fix}")
        if len(others):
            turned_round = [(r["consequent"], r["antecedent"]) for r in best[:1000].to_pylist()]
            rules = others.to_pylist()
            rule = next(
                (r for r in rules if (r["antecedent"], r["consequent"]) not in turned_round),
                rules[0],
            )
            what = "a better rule" if bar else "other rules, the best of them"
            note(f"{floor} left out {what}: {_in_short(rule, by)}. {fix}")

    def why_empty(self) -> str:
        try:
            return self._failed_condition()
        except Hopeless:
            return "No rule meets all the conditions."

    def _failed_condition(self) -> str:
        """Each condition in turn, by the best rule that meets those before it."""

        def best(by: str, **changed: Any) -> dict[str, Any] | None:
            space = self.space.changed(by=by, **NO_TESTS | changed)
            rows = best_of(RuleGoal(space), 1, 0, share=QUICK_LOOK)
            return next(iter(rows.to_pylist()), None)

        options = self.space.options
        if not (
            pair := best("count", min_support=None, min_count=1, min_confidence=0, max_length=2)
        ):
            if self.space.sides.min() == ANTECEDENT | CONSEQUENT:
                return "No rules: no basket holds two items."
            return "No rules: no basket holds an allowed item for each side."
        if pair["count"] < self.floor:
            return support_failed("pair of items", self.data, self.options, pair["count"])
        if options.min_confidence and not best("count"):
            rule = best("confidence", min_confidence=0) or pair
            default = ", the default" if isinstance(options.min_confidence, Usual) else ""
            return (
                f"No rule reaches confidence {options.min_confidence:g}{default}; the best is "
                f"{_in_short(rule, 'lift')}. "
                f"Try {typed(min_confidence=rounded_down(rule['confidence']))}."
            )
        if options.min_lift and (lift := (best("lift") or pair)["lift"]) < options.min_lift:
            return (
                f"No confident rule reaches lift {options.min_lift:g}; the best is {lift:.3g}. "
                f"Try {typed(min_lift=rounded_down(lift))}."
            )
        long_enough = {"min_length": options.min_length, "min_lift": options.min_lift}
        if options.min_length > 2 and not best("count", **long_enough):
            return _none_passes(["min_length"])
        return self._failed_test()

    def _failed_test(self) -> str:
        tests = [name for name in ("significance", "non_redundant") if name in self.options.given()]
        return _none_passes(tests or ["min_confidence"])


def _none_passes(tests: Sequence[str]) -> str:
    names, which = " and ".join(map(named, tests)), "them" if len(tests) > 1 else "it"
    return f"No rule passes {names}; leave {which} out to see those that meet the thresholds."


def _in_short(rule: dict[str, Any], by: str) -> str:
    left, right = (shown("", rule[side]) for side in ("antecedent", "consequent"))
    figures = (f"{name} {shown(name, rule[name])}" for name in dict.fromkeys(["confidence", by]))
    return f"{left} -> {right} ({', '.join(figures)})"
