"""Number the ids in the columns of an edge table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.engine.blocks import fill
from propagule.engine.jit import COMPILED, kernel, prefetch
from propagule.engine.threads import parallel_map, spans, thread_count
from propagule.graph.edges.id_types import as_ids, joined_ids
from propagule.ids import TEXT, as_index, as_text, tidy

SHORT_TEXT = pd.ArrowDtype(pa.string())
GAP_MARKS = pa.array(["\\N", "#N/A", "<NA>"])  # Of databases, spreadsheets and pandas. Unlike NA, they name nothing.
# From this many rows of text the kernel saves more time than it takes to compile.
MANY_ROWS = 1 << 20
DENSE = 4  # Places in a table for each cell, up to which integers are numbered without hashing.
BATCH = 1 << 15  # Rows whose text and hashes stay in the cache.
MOST_BOOKS = 4  # Each thread keeps its own book of ids, and merging them is serial.
AHEAD = 8  # Ids between one step of a look-up and the next, while memory answers.


def number_ids(columns: Sequence[pd.Series]) -> tuple[np.ndarray, pd.Index]:
    """int32 codes, one row for each column and -1 for a gap, into the distinct ids of all the columns.

    Integers come out in rising order, and other ids as they first appear when the table is read row by row.
    Spaces around an id are dropped, and a blank id is a gap, as is a program's mark for one.
    """
    # Converting Arrow's short strings to pandas's long ones would copy their offsets.
    many = COMPILED and len(columns[0]) >= MANY_ROWS
    lists = [column if many and column.dtype == SHORT_TEXT else as_ids(column) for column in columns]
    if many and all(ids.dtype in (TEXT, SHORT_TEXT) for ids in lists):
        texts = [pa.array(ids.array) for ids in lists]
        codes, ids = _number_text(pa.table(texts, names=[str(place) for place in range(len(texts))]))
    else:
        codes, ids = _number_any([as_index(ids) for ids in lists])
    neat = _tidy_texts(ids) if ids.dtype == TEXT else _tidy_objects(ids) if ids.dtype == object else ids
    if not neat.equals(ids):
        merged, ids = pd.factorize(neat)
        codes = np.append(merged, -1).astype(np.int32)[codes]  # The last entry carries -1 through.
    return codes, ids


def _tidy_texts(ids: pd.Index) -> pd.Index:
    text = tidy(as_text(ids))
    marks = pc.is_in(text, GAP_MARKS)
    return as_index(pc.if_else(marks, None, text) if marks.true_count else text)


def _tidy_objects(ids: pd.Index) -> pd.Index:
    """Ids of several types, with the texts among them tidied."""
    values = ids.to_numpy(copy=True)
    texts = np.array([isinstance(value, str) for value in values], bool)
    values[texts] = tidy(pa.array(values[texts], pa.large_string())).to_pylist()
    return pd.Index(values, dtype=object, tupleize_cols=False)


def _row_by_row(columns: int, rows: int) -> np.ndarray:
    """The order in which to take from columns laid end to end."""
    return np.arange(columns * rows).reshape(columns, rows).T.ravel()


def _number_any(columns: list[pd.Index]) -> tuple[np.ndarray, pd.Index]:
    joined, shape = joined_ids(columns), (len(columns), len(columns[0]))
    if not pd.api.types.is_numeric_dtype(joined.dtype):
        codes, ids = pd.factorize(joined.take(_row_by_row(*shape)))
        return np.ascontiguousarray(codes.reshape(shape[::-1]).T, dtype=np.int32), as_index(ids)
    if joined.dtype in (np.int32, np.int64) and int(joined.max()) - int(joined.min()) < DENSE * len(joined):
        codes, ids = _number_dense(joined.to_numpy())
        return codes.reshape(shape), pd.Index(ids)
    codes, ids = pd.factorize(joined, sort=True)
    return codes.reshape(shape).astype(np.int32), pd.Index(np.asarray(ids))


def _number_dense(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For integers that lie close together, a table with a place for each is several times faster than hashing."""
    lowest, parts = ids.min(), spans(len(ids), BATCH)
    present = np.zeros(int(ids.max()) - int(lowest) + 1, bool)
    parallel_map(lambda part: present.put(np.subtract(ids[part], lowest, dtype=np.int64), True), parts)
    table = np.cumsum(present, dtype=np.int32) - 1
    codes = fill(np.empty(len(ids), np.int32), lambda part: table.take(np.subtract(ids[part], lowest, dtype=np.int64)))
    return codes, (np.flatnonzero(present) + lowest).astype(ids.dtype)


def _number_text(table: pa.Table) -> tuple[np.ndarray, pd.Index]:
    """As `_number_any`, but several times faster than pandas or Arrow, whose look-ups wait for memory one by one."""
    codes = np.empty((table.num_columns, len(table)), dtype=np.int32)

    def number(part: slice) -> _TextIndex:
        book, done = _TextIndex(), part.start
        for batch in table[part].to_batches(BATCH):
            cells = pa.concat_arrays([column.cast(pa.large_string()) for column in batch.columns]).fill_null("")
            found = book.enter(cells.take(_row_by_row(batch.num_columns, len(batch))))
            codes[:, done : done + len(batch)] = found.reshape(len(batch), batch.num_columns).T
            done += len(batch)
        return book

    parts = spans(len(table), -(-len(table) // min(thread_count(), MOST_BOOKS)))
    first, *others = parallel_map(number, parts)
    for part, book in zip(parts[1:], others, strict=True):  # In order, so the codes are those of a single pass.
        recode = first.enter(book.entries()).astype(np.int32)
        for column in codes[:, part]:
            column[:] = recode[column]
    return codes, as_index(first.entries())


class _TextIndex:
    """Distinct texts laid end to end, and an open-addressed hash table of their codes."""

    def __init__(self) -> None:
        self.count = 0
        self.starts = np.zeros(1, dtype=np.int64)
        self.letters = np.zeros(0, dtype=np.uint8)
        self.slots = np.zeros(0, dtype=np.int64)

    def entries(self) -> pa.Array:
        return pa.LargeStringArray.from_buffers(self.count, pa.py_buffer(self.starts), pa.py_buffer(self.letters))

    def enter(self, texts: pa.Array) -> np.ndarray:
        """The code of each text. A new one gets the next code."""
        if 2 * (self.count + len(texts)) >= len(self.slots):
            earlier, size = self.entries(), 1 << (3 * (self.count + len(texts))).bit_length()
            self.count, self.starts, self.slots = 0, np.zeros(size // 2 + 1, np.int64), np.full(size, -1, np.int64)
            self.letters = np.empty_like(self.letters)
            self.enter(earlier)
        starts = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1).copy()
        letters = np.frombuffer(texts.buffers()[2] or b"", np.uint8, starts[-1]).copy()
        if (needed := self.starts[self.count] + len(letters)) > len(self.letters):
            self.letters = np.pad(self.letters, (0, needed))
        codes = np.empty(len(texts), dtype=np.int64)
        self.count = _enter(starts, letters, codes, self.slots, self.starts, self.letters, self.count)
        return codes


@kernel
def _enter(
    starts: np.ndarray,
    letters: np.ndarray,
    codes: np.ndarray,
    slots: np.ndarray,
    book_starts: np.ndarray,
    book: np.ndarray,
    count: int,
) -> int:
    """Fill `codes`, and return the new count. A slot holds 31 bits of a text's hash above its code, or -1."""
    size, mask, low = len(codes), len(slots) - 1, 0xFFFFFFFF
    for text in range(size):  # FNV-1a, and a last stir. The hashes wait in `codes`.
        value = 0x4BF29CE484222325
        for place in range(starts[text], starts[text + 1]):
            value = (value ^ letters[np.uint64(place)]) * 0x100000001B3
        value = (value ^ (value >> 32)) * 0x2545F4914F6CDD1D
        codes[text] = (value ^ (value >> 29)) & 0x7FFFFFFFFFFFFFFF
    for text in range(size):
        if text + 3 * AHEAD < size:
            prefetch(slots, codes[text + 3 * AHEAD] & mask)
            prefetch(book_starts, slots[codes[text + 2 * AHEAD] & mask] & low)
            soon = slots[codes[text + AHEAD] & mask]
            prefetch(book, book_starts[max(soon, 0) & low])
        start, length = starts[text], starts[text + 1] - starts[text]
        tag, slot = codes[text] >> 32, codes[text] & mask
        while slots[slot] >= 0:
            code = slots[slot] & low
            if slots[slot] >> 32 == tag and book_starts[code + 1] - book_starts[code] == length:
                other, differences = book_starts[code], 0
                for place in range(length):
                    differences |= book[np.uint64(other + place)] ^ letters[np.uint64(start + place)]
                if differences == 0:
                    break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            for place in range(length):
                book[book_starts[count] + place] = letters[start + place]
            book_starts[count + 1] = book_starts[count] + length
            slots[slot] = tag << 32 | count
            count += 1
        codes[text] = slots[slot] & low
    return count
