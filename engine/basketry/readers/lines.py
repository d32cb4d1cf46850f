"""Text with one basket a line."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry import arrays
from basketry.data.shard import Shard
from basketry.kernels.memory import Buffer
from basketry.kernels.tokens import Dictionary, Tokens, tokenize
from basketry.readers.labelling import Labelling, unquoted
from basketry.readers.plan import BLANK_ROWS, Ledger
from basketry.readers.text import Block, TextPiece

DROPPABLE_COLUMNS = 63


class Lines(NamedTuple):
    piece: TextPiece
    labelling: Labelling
    dropped: int = 0  # a bit for each column
    comments: bytes = b""  # the characters that start a line that is no basket
    meaning: Callable[[pa.Array], pa.Array] | None = None  # where fields are not the items

    def shards(self, ledger: Ledger) -> Iterator[Shard]:
        for block in self.piece.blocks(ledger):
            if any(mark in block.data for mark in self.comments):
                pattern = rb"(?m)^[%s].*\n" % re.escape(self.comments)
                rows, comments = re.subn(pattern, b"", block.data[: block.size])
                ledger.skipped["comments"] += comments
                block = Block.of(block.text, rows)
            yield self._shard(block, ledger)

    def _shard(self, block: Block, ledger: Ledger) -> Shard:
        known = Dictionary()
        out = Tokens(
            dictionary=known, codes=arrays.empty(block.size // 2 + 1, np.int32), offsets=Buffer()
        )
        tokenize(block.array, block.size, ord(block.text.separator), self.dropped, out)
        ledger.skipped[BLANK_ROWS] += out.empty_lines
        offsets, codes = out.offsets.view(np.int32, out.lines + 1), out.codes[: out.size]
        fields = unquoted(known.texts())
        values = self.labelling.values(self.meaning(fields) if self.meaning else fields)
        shard = Shard.build(self.labelling.labels(values, codes, ledger), offsets, codes)
        if values.null_count and not shard.lengths.all():  # some lines may hold only spaces
            is_text = arrays.to_numpy(Labelling().values(fields).is_valid())
            filled = np.flatnonzero(np.logical_or.reduceat(is_text[codes], offsets[:-1]))
            ledger.skipped[BLANK_ROWS] += len(shard) - len(filled)
            return shard.take(filled)
        return shard
