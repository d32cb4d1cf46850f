"""Many segments in one search, which takes no planning for each.

An item in a segment counts as an item of its own. So no basket joins two segments, and each leader
brings its segment's threshold. The rows come as each segment alone would give them.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.options import ItemsetOptions, PartnerOptions, RuleOptions, Running
from basketry.data import labels as label_rules
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset, least_count
from basketry.data.lookup import find_items
from basketry.data.shard import Shard
from basketry.itemsets.auto.plan import Auto
from basketry.itemsets.chunks import PlainSets, chunks_of, expand
from basketry.itemsets.query import UNLIMITED, Miner, Query
from basketry.itemsets.schema import itemset_batch
from basketry.itemsets.searches import KINDS
from basketry.native.kernels.memory import padded
from basketry.output.sinks import Sink, rows_at_a_time
from basketry.questions.partners.question import PartnerQuestion, floor_for
from basketry.rules.listing import list_rules
from basketry.rules.schema import RULES
from basketry.rules.space import SETS_PER_TASK, RuleSpace
from basketry.runtime.run import Run
from basketry_workers.store import Held

USUAL_ITEMS = 8
MOST_LISTED = 1 << 24  # sets of a task; more are counted segment by segment, without listing


def suits_joint_search(options: Any, running: Running, data: Dataset) -> bool:
    """Not where a search is steered by what it finds, or starts from named items."""
    if running.algorithm != "auto" or data.ancestry or data.value_scale:
        return False
    if type(options) is PartnerOptions:
        return not (options.of or options.apart)
    if type(options) is RuleOptions:
        return not (options.top or options.significance or options.antecedent or options.consequent)
    if type(options) is not ItemsetOptions or options.top or options.include:
        return False
    return options.kind == "all" or not (options.kind == "generators" or options.exclude)


class Joint:
    """Made from the items of all segments, a shard, and each basket's rank among the segments."""

    def __init__(
        self,
        run: Run,
        data: Dataset,
        options: Any,
        shard: Shard,
        segments: pa.Array,
        ranks: np.ndarray,
    ) -> None:
        self.run, self.data, self.options = run, data, options
        run.pool.task_bytes = UNLIMITED  # no leader is split, which would lose its threshold
        places = shard.positions_among(data.keys)
        order = label_rules.label_order(arrays.take(data.labels, places))
        first, width = int(ranks.min()), max(1, len(order))
        starts = np.repeat((ranks - first).astype(np.int64) * width, shard.lengths)
        codes, keys = label_rules.encode(
            arrays.from_numpy(starts + np.argsort(order)[shard.entries])
        )
        (items := padded(len(codes), np.int32))[: len(codes)] = codes
        counts, lengths = (
            np.bincount(codes, minlength=len(keys)),
            {int(shard.lengths.max()): len(shard)},
        )
        held = Held(Shard(keys, counts, shard.offsets, items), 0)
        self.whole = Dataset([held], keys, keys, counts, Counter(lengths))

        self.baskets = np.bincount(ranks - first)
        floor_of = floor_for if type(options) is PartnerOptions else least_count
        floors = np.array(
            [min(floor_of(n, options), n + 1) for n in self.baskets.tolist()], np.int32
        )
        tiers, ids = np.divmod(numbers := arrays.to_numpy(keys), width)
        places = places[order[ids]]
        is_kept = (counts >= floors[tiers]) & ~find_items(data, "exclude", options.exclude)[places]
        kept = np.flatnonzero(is_kept)[np.argsort(numbers[is_kept])]
        places, tiers = places[kept], tiers[kept]
        labels = label_rules.for_results(arrays.take(data.labels, places))[0]
        self.alphabet = Alphabet(
            places,
            arrays.take(keys, kept),
            labels,
            counts[kept],
            len(shard),
            segments=arrays.take(segments, first + tiers),
            totals=self.baskets[tiers],
        )
        self.query = Query(
            int(floors.min()), limit=options.limit, tiers=tiers, floors=floors[tiers]
        )

    def answer(self, sink: Sink) -> int:
        run, options, alphabet = self.run, self.options, self.alphabet
        if type(options) is PartnerOptions:
            question = PartnerQuestion(run, self.data, options)
            return question.search(self.whole, alphabet, self.query, sink)
        if type(options) is RuleOptions:
            return list_rules(
                JointRules(**vars(RuleSpace.of(run, self.data, options)), joint=self), sink
            )
        rows = []

        def batches() -> Iterator[pa.RecordBatch]:
            for offsets, ids, counts, _ in self._itemsets(options.limit):
                firsts, items = ids[offsets[:-1]], alphabet.labelled(offsets, alphabet.values[ids])
                rows.append(len(counts))
                yield alphabet.in_segments(
                    itemset_batch(items, counts, alphabet.totals[firsts]), firsts
                )

        for payload in sink.encoder(batches()):
            sink.accept(payload)
        return sum(rows)

    def counts(self) -> list[dict[int, int]]:
        """By segment, the number of itemsets of each length."""
        found, width = Counter[int](), self.whole.longest + 1
        for offsets, ids, *_ in self._itemsets(MOST_LISTED):
            sizes = np.bincount(self.query.tiers[ids[offsets[:-1]]] * width + np.diff(offsets))
            found.update({int(at): int(sizes[at]) for at in np.flatnonzero(sizes)})
        counts: list[dict[int, int]] = [{} for _ in self.baskets]
        for at, sets in sorted(found.items()):
            counts[at // width][at % width] = sets
        return counts

    def _itemsets(self, limit: int) -> Iterator[PlainSets]:
        options, alphabet = self.options, self.alphabet
        query = replace(
            self.query,
            kind=KINDS[options.kind],
            min_length=options.min_length,
            max_length=min(options.max_length or UNLIMITED, UNLIMITED),
            limit=limit,
            chunk_rows=rows_at_a_time(self.run.task_bytes, alphabet.longest_label, USUAL_ITEMS),
        )
        for chunk in chunks_of(Auto(self.run, self.whole, alphabet, query)):
            yield expand(chunk.handle.get(), alphabet.ids)


@dataclass(frozen=True)
class JointRules(RuleSpace):
    joint: Joint

    def miner(self, algorithm: str, min_count: int, lengths: range, limit: int) -> Miner:
        query = replace(
            self.joint.query,
            max_length=lengths.stop - 1,
            limit=limit,
            asked=RULES,
            chunk_rows=SETS_PER_TASK,
        )
        return Auto(self.run, self.joint.whole, self.joint.alphabet, query)
