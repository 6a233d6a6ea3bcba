"""Judge one column by all its values and its name.

No rule looks at the order of the rows. A sample is chosen by its values, or only spares a test that cannot pass.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.dtypes import decoded, is_text
from propagule.engine.sampling import sample_rows
from propagule.errors import InputError
from propagule.tables.cells import (
    Factorized,
    Parsed,
    factorize,
    parse_numbers,
    plain_numbers,
    sample_values,
    unclear_mark,
    words_per_cell,
)
from propagule.tables.dates import century_start, day_comes_first, iso_times, look_like_dates, parse_dates
from propagule.tables.naming import Hint, hint_of, name_words
from propagule.tables.schema import NUMBERS, Column
from propagule.tables.table import holds_vectors, to_floats

MOST = 0.9  # This share of a column's cells decides its type, and the rest are gaps.
FEW, MANY = 10, 20  # So few values are levels. Fewer than so many can be distinct, or consecutive, by chance.
JUDGED = 1000  # Distinct values that are enough to show a column's format.

GIVEN = "as given"
DISTINCT = Column("id", "its values never repeat")
ROW_NUMBERS = Column("id", "it numbers the rows")
_NAMED_ID = Column("id", "by its name")
_LINK = Column("link", "many values, each in few rows")
_CATEGORY = Column("category")
_IP = r"^[12]?\d\d?(\.[12]?\d\d?){3}$"  # 192.168.100.254 has the shape of a number with points between thousands.


class Reading(NamedTuple):
    """What a column is, its cells with any numbers parsed, and a warning about cells that were lost in that."""

    column: Column
    cells: pa.ChunkedArray
    warning: str = ""


def read_column(cells: pa.ChunkedArray, name: Hashable, role: str | None, mark: str | None) -> Reading:
    """Read a column in the `role` that it was given, or else judge it. `mark` is the file's decimal mark."""
    if role is None and hint_of(name) == "label":
        return Reading(Column("label", "by its name"), cells)
    declared, cells = pa.types.is_dictionary(cells.type), decoded(cells)
    if holds_vectors(cells):
        if role not in (None, "number", "unused", "label"):
            raise InputError(f"Column {name!r} holds lists of numbers, so it cannot have the role {role!r}.")
        length = pc.max(pc.list_value_length(cells)).as_py() or 0
        return Reading(Column(role or ("number" if length else "unused"), length=length), cells)
    if role in (None, "date") and is_text(cells) and (times := iso_times(cells)) is not None:
        return Reading(Column("date", GIVEN * bool(role)), times)
    if pa.types.is_temporal(cells.type) and role in (None, "number", "date"):
        return Reading(Column(role or ("number" if pa.types.is_duration(cells.type) else "date")), cells)
    if role == "date":
        distinct = factorize(cells)
        if (column := _as_dates(distinct.values.filter(distinct.filled), GIVEN)) is None:
            raise InputError(f"Column {name!r} should hold dates, but most of its cells are not dates.")
        return Reading(column, cells)
    if role not in (None, "number"):
        return Reading(Column(role, GIVEN), cells)

    parsed = _as_numbers(cells, mark, forced=role is not None) if is_text(cells) else Parsed(cells, None, ".")
    if parsed is None:
        if role is not None:
            raise InputError(f"Column {name!r} should hold numbers, but most of its cells are not numbers of one unit.")
        return Reading(_judge_words(factorize(cells), name), cells)
    if role is None:
        if declared and 2 * pc.count_distinct(cells).as_py() <= len(cells):
            return Reading(_judge_tokens(factorize(cells), ""), cells)
        first = to_floats(parsed.numbers[:FEW])
        is_measured = np.any(np.modf(first)[0] > 0) and np.any(first[1:] > first[:-1])  # Fractions, and they vary.
        if not is_measured and (judged := _judge_numbers(to_floats(parsed.numbers), cells, name)) != NUMBERS:
            return Reading(judged, cells)
    if parsed.mark is None:
        raise unclear_mark(cells, name)
    return Reading(Column("number", GIVEN * bool(role), parsed.mark), parsed.numbers, _lost(cells, parsed, name))


def may_not_be_numbers(matrix: np.ndarray) -> np.ndarray:
    """Mark the columns of a matrix that their values could give another role, to spare the rest a closer look."""
    ordered = np.sort(matrix[sample_rows(len(matrix), 200)].astype(np.float64), axis=0)
    filled, steps = (~np.isnan(ordered)).sum(axis=0), (ordered[1:] > ordered[:-1]).sum(axis=0)
    whole = (np.floor(ordered) == ordered).sum(axis=0) == filled
    marked = whole & ((steps >= MOST * (filled - 1)) | (ordered > 1e7).any(axis=0))
    if matrix.dtype.kind == "f" and not steps.all():
        marked |= (steps == 0) & np.isnan(matrix.max(axis=0))
    return marked


def _as_numbers(cells: pa.ChunkedArray, mark: str | None, forced: bool) -> Parsed | None:
    """Text as numbers, if the rest of it is a few stray cells, or a few remarks such as "<0.5" over and over."""
    if (numbers := plain_numbers(cells, mark)) is not None:
        return Parsed(numbers, None, mark or ".")
    if len(cells) > 400 and not forced:
        numbers, failed, _ = parse_numbers(cells.take(sample_rows(len(cells), 200)), mark)
        if failed is not None and failed.true_count > 3 * (len(numbers) - numbers.null_count) + MANY:
            return None
    parsed = parse_numbers(cells, mark)
    bad, good = 0 if parsed.failed is None else parsed.failed.true_count, len(cells) - parsed.numbers.null_count
    if not forced and parsed.mark == "," and 0 < good <= pc.sum(pc.match_substring_regex(cells, _IP)).as_py():
        return None
    if forced or not bad:
        return None if bad > max(good, 1) else parsed
    if bad == 1:
        return parsed if good > 2 else None
    # Among a few values, one such as "3+" is a level of its own, not a gap.
    if bad > good or pc.count_distinct(parsed.numbers).as_py() <= FEW:
        return None
    return parsed if good >= MOST * (good + bad) or len(cells.filter(parsed.failed).unique()) <= FEW else None


def _lost(cells: pa.ChunkedArray, parsed: Parsed, name: Hashable) -> str:
    if parsed.failed is None or not (bad := parsed.failed.true_count):
        return ""
    row = pc.index(parsed.failed, True).as_py()
    return (
        f"Column {name!r} holds numbers, so {cells[row].as_py()!r} in data row {row + 1:,}"
        f"{f' and {bad - 1:,} more cells are' if bad > 1 else ' is'} read as missing."
    )


def _judge_numbers(values: np.ndarray, cells: pa.ChunkedArray, name: Hashable) -> Column:
    size, values, hint = len(values), values[~np.isnan(values)], hint_of(name)
    if not len(values):
        return _CATEGORY if len(factorize(cells).values) > 1 else Column("unused", "it is empty")
    low, high = values.min(), values.max()
    if low == high < 2**53:  # Longer integers may differ where their floats do not.
        return _CATEGORY if low and len(values) < MOST * size else NUMBERS  # A tick or nothing.
    if np.isinf(high - low) or np.any(values != np.floor(values)):
        return NUMBERS
    if hint in ("key", "id", "code"):
        return _judge_tokens(factorize(cells), hint)
    if hint == "row" and FEW * len(pd.unique(values)) > size:  # They repeat where tables were stacked.
        return _NAMED_ID
    if low >= 1800_01_01 and high <= 2200_12_31:
        days = pd.unique(values).astype(np.int64).astype(str)
        if pd.to_datetime(days, format="%Y%m%d", errors="coerce").notna().all():
            return Column("date")
    # Measurements are not all of one great length, as card and phone numbers are, unless they are times.
    digits = len(str(int(low))) if low > 0 and len(str(int(low))) == len(str(int(high))) else 0
    named = hint == "thing" and (len(name_words(name)) == 1 or digits > 5)  # Not "spend per customer".
    if len(values) >= MANY and (named or (digits >= 10 and str(int(high)) > "21" and np.any(values % 10))):
        column = _judge_tokens(factorize(cells), hint)
        if column == _LINK or (named and column.role == "id"):
            return column
    span = high - low + 1
    if len(values) == size <= span and ((low in (0, 1) and span == size > 5) or size >= max(MOST * span, 5 * FEW)):
        return ROW_NUMBERS if len(pd.unique(values)) == size else NUMBERS
    return NUMBERS


def _judge_words(column: Factorized, name: Hashable) -> Column:
    filled, hint = column.filled, hint_of(name)
    words, counts = column.values.filter(filled), column.counts[filled]
    if len(column.values) < 2 and hint != "key":
        return Column("unused", "it never varies")
    if len(words) < 2:
        return _judge_tokens(column, hint)
    if counts[look_like_dates(words)].sum() >= MOST * counts.sum() and (dates := _as_dates(words)):
        return dates
    if _are_phrases(words, name):
        return Column("text") if len(words) > min(counts.sum() / 2, 100) else _CATEGORY
    tokens = _judge_tokens(column, hint)
    if tokens != _CATEGORY and not hint and _share(words, r"^[-(]?(\p{Sc} ?\d|\d+[.,]\d+ ?[\pL\p{Sc}%]+$)") > MOST:
        return Column("unused", "its numbers are in different units")
    return tokens


def _as_dates(words: pa.Array, reason: str = "") -> Column | None:
    some = sample_values(words, JUDGED)
    day_first = day_comes_first(words, some)
    if 2 * np.isfinite(parse_dates(some, day_first)).sum() <= len(some):
        return None
    return Column("date", reason, day_first=day_first, century=century_start(some, day_first))


def _are_phrases(words: pa.Array, name: Hashable) -> bool:
    """Whether the cells are language. Names, makes and addresses have several words too, so they need more."""
    if pc.all(pc.string_is_ascii(words)).as_py() and not pc.any(pc.match_substring(words, " ")).as_py():
        return False
    hint = "" if "".join(name_words(name)).endswith("mail") else hint_of(name)  # With spaces, it is the message.
    words = sample_values(words, JUDGED)
    if _share(words, r"^\d+\w?,? \pL") > MOST and not hint:  # A house number.
        hint = "thing"
    return words_per_cell(words) >= {"": 1.75, "code": 3, "name": 3}.get(hint, FEW)


def _share(words: pa.Array, pattern: str) -> float:
    return float(pc.match_substring_regex(words, pattern).true_count / len(words))


def _judge_tokens(column: Factorized, hint: Hint) -> Column:
    """Ids never repeat. A category has few values in many rows each, and a link many values in few rows each."""
    filled = column.filled
    counts = column.counts[filled]
    if hint == "key" and 2 * len(counts) >= counts.sum():
        return _NAMED_ID
    if len(counts) < 2:
        return _CATEGORY
    if 2 * len(counts) > column.distinct == len(column.codes) and hint != "thing":
        return DISTINCT  # Such ids may differ by letter case alone.
    if counts.max() == 1:
        return DISTINCT if filled.all() else Column("id", "only its gaps repeat")
    # The commonest value is left out, since it may be a placeholder that most rows hold.
    return _LINK if 3 * counts[MANY * counts <= len(counts)].sum() >= counts.sum() - counts.max() else _CATEGORY
