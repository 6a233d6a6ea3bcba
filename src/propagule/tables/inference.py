"""Infer a table's schema from the names and the whole values of its columns.

No rule looks at the order of the rows. Where a sample is used, it only spares a column a test that it cannot pass.
"""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.engine.threads import parallel_map
from propagule.errors import InputError
from propagule.ids import few
from propagule.progress import advise
from propagule.tables.cells import Parsed, Words, is_text, parse_numbers, to_words, unclear_mark, words_per_cell
from propagule.tables.dates import day_comes_first, look_like_dates, parse_dates
from propagule.tables.schema import FEATURE_ROLES, NUMBERS, ROLES, Column, Schema, position_of
from propagule.tables.table import Table, as_table, holds_vectors, to_floats

MOST = 0.9  # This share of a column's cells decides its type, and the rest are gaps.
MANY = 20  # Fewer values than this can be distinct, or consecutive, by chance.

# Names, as lower-case words with single spaces.
_KEY_NAME = re.compile(r"(node )?id|node")
_ROW_NAME = re.compile(r"index|idx|no|nr|#|row ?(id|no|nr|num|number|index|names?)?|unnamed \d+|level 0")
_THINGS = "user|customer|client|account|patient|subject|sample|record|order|item|serial|card|phone|device|merchant"
_ID_NAME = re.compile(rf"(.* )?(id|uuid|guid|barcode|sku)|id .*|key|(.* )?({_THINGS}) ?(id|no|nr|number|key)")
_THING_NAME = re.compile(r"(.* )?(user|customer|client|account|card|phone|device|merchant|ip|e ?mail|address|iban)")

_GIVEN = "as given"
_DISTINCT = Column("id", "its values never repeat")
_LINK = Column("link", "many values, each in few rows")
_ROW_NUMBERS = Column("id", "it numbers the rows")


def typed_table(
    source: Any,
    roles: Mapping[Hashable, str] | Schema | None = None,
    *,
    links: Iterable[Hashable] | None = None,
    decimal_mark: str | None = ".",
    guess: bool = True,
) -> Table:
    """Any table with its schema, and its numbers parsed.

    `roles` overrides the role of some columns, and `links` names all the link columns. `decimal_mark` serves where a
    column's cells prove none. Without `guess`, every column of a matrix is a number. A typed table keeps its roles.
    """
    table = as_table(source)
    names = table.schema.names
    given = _given_roles(names, roles, links)
    if table.typed and not given and links is None:
        return table
    doubtful = [] if table.typed else _doubtful(table, guess)
    places = sorted({*doubtful, *given})
    columns, cells = list(table.schema.columns), table.cells
    found = parallel_map(lambda at: _read(table.column(at), names[at], given.get(at), decimal_mark), places)
    if isinstance(cells, list):
        cells = list(cells)
    for place, (column, values, remark) in zip(places, found, strict=True):
        columns[place] = column
        if isinstance(cells, list):
            cells[place] = values
        if remark:
            advise(remark)
    if links is not None:
        for place in [at for at, column in enumerate(columns) if column.role == "link" and at not in given]:
            columns[place] = Column("unused", "not among the given links")
    table = replace(table, cells=cells, schema=Schema(names, columns), typed=True)
    return _with_key(_last_resort(_numbered_by_hand(table)))


def conform(source: Any, schema: Schema, embedding: str | None = None) -> Table:
    """New rows under the `schema` of the first table. Columns match by name if both have names, or else by position."""
    table = as_table(source, embedding)
    theirs, used = table.schema.names, schema.positions(*FEATURE_ROLES, "link")
    cells = table.cells
    if list(theirs) != list(schema.names) and not isinstance(theirs, range) and not isinstance(schema.names, range):
        places = {name: place for place, name in enumerate(theirs)}
        if missing := [schema.names[place] for place in used if schema.names[place] not in places]:
            raise InputError(f"The new rows lack columns that the first table had: {few(missing)}.")
        order = [places.get(name, 0) for name in schema.names]
        cells = [cells[place] for place in order] if isinstance(cells, list) else cells[:, order]
    elif len(theirs) != len(schema.names):
        raise InputError(f"The new rows have {len(theirs)} columns, but the first table had {len(schema.names)}.")
    if isinstance(cells, list):
        cells = list(cells)
        for place in schema.positions("number"):
            column, name = schema.columns[place], schema.names[place]
            if not column.length:
                _, cells[place], remark = _read(cells[place], name, "number", column.decimal_mark)
                if remark:
                    advise(remark)
    return Table(cells, schema, typed=True)


def _given_roles(names: Any, roles: Any, links: Iterable[Hashable] | None) -> dict[int, str]:
    if isinstance(roles, Schema):
        roles = {name: column.role for name, column in zip(roles.names, roles.columns, strict=True)}
    if roles is not None and not isinstance(roles, Mapping):
        raise InputError(f"The schema must map columns to roles, such as {{'zip': 'category'}}, not be {roles!r}.")
    roles = dict(roles or {}) | dict.fromkeys(
        [links] if isinstance(links, str) else [] if links is None else links, "link"
    )
    for name, role in roles.items():
        if role not in ROLES:
            raise InputError(f"Column {name!r} cannot have the role {role!r}. Choose one of {', '.join(ROLES)}.")
    places = {name: place for place, name in enumerate(names)} if roles else {}
    return {position_of(places, name): role for name, role in roles.items()}


def _spaced(name: Hashable) -> str:
    """A name as words: `PassengerId` and `passenger_id` give the same."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))


def _names_ids(name: Hashable) -> bool:
    return any(pattern.fullmatch(_spaced(name)) for pattern in (_KEY_NAME, _ROW_NAME, _ID_NAME)) or name == ""


def _names_things(name: Hashable) -> bool:
    return _names_ids(name) or bool(_THING_NAME.fullmatch(_spaced(name)))


def _names_labels(name: Hashable) -> bool:
    return _spaced(name) in ("label", "labels")


def _doubtful(table: Table, guess: bool) -> list[int]:
    """The columns that may be anything but plain numbers."""
    names, cells = table.schema.names, table.cells
    if isinstance(cells, list):
        return list(range(len(names)))
    if sparse.issparse(cells) or (isinstance(names, range) and not guess):
        return []
    ordered = np.sort(cells[sample_rows(len(cells), 200)].astype(np.float64), axis=0)
    filled, steps = (~np.isnan(ordered)).sum(axis=0), (ordered[1:] > ordered[:-1]).sum(axis=0)
    whole = (np.floor(ordered) == ordered).sum(axis=0) == filled
    doubtful = whole & ((steps >= MOST * (filled - 1)) | (ordered > 1e7).any(axis=0))
    if cells.dtype.kind == "f" and not steps.all():
        doubtful |= (steps == 0) & np.isnan(cells.max(axis=0))
    if not isinstance(names, range):
        doubtful |= [_names_things(name) or _names_labels(name) for name in names]
    return np.flatnonzero(doubtful).tolist()


def _read(cells: pa.ChunkedArray, name: Hashable, role: str | None, mark: str | None) -> tuple[Column, Any, str]:
    """What a column is, its cells with any numbers parsed, and a warning about cells that were lost in that."""
    if role is None and _names_labels(name):
        return Column("label", "by its name"), cells, ""
    declared = pa.types.is_dictionary(cells.type)
    cells = cells.cast(cells.type.value_type) if declared else cells
    if holds_vectors(cells):
        if role not in (None, "number", "unused", "label"):
            raise InputError(f"Column {name!r} holds lists of numbers, so it cannot have the role {role!r}.")
        length = pc.max(pc.list_value_length(cells)).as_py() or 0
        return Column(role or ("number" if length else "unused"), length=length), cells, ""
    if role not in (None, "number"):
        day_first = role == "date" and is_text(cells) and day_comes_first(to_words(cells).words)
        return Column(role, _GIVEN, day_first=day_first), cells, ""
    if pa.types.is_temporal(cells.type):
        return Column(role or ("number" if pa.types.is_duration(cells.type) else "date")), cells, ""
    parsed = _as_numbers(cells, mark, forced=role is not None) if is_text(cells) else Parsed(cells, None, ".")
    if parsed is None:
        if role is not None:
            raise InputError(f"Column {name!r} should hold numbers, but most of its cells are not numbers of one unit.")
        return _judge_words(to_words(cells), name), cells, ""
    if role is None:
        if declared and 2 * pc.count_distinct(cells).as_py() <= len(cells):
            return Column("category"), cells, ""
        if (column := _judge_numbers(to_floats(parsed.numbers), cells, name)) != NUMBERS:
            return column, cells, ""
    if parsed.mark is None:
        raise unclear_mark(cells, name)
    remark = ""
    if parsed.failed is not None and (bad := parsed.failed.true_count):
        row = pc.index(parsed.failed, True).as_py()
        remark = (
            f"Column {name!r} holds numbers, so {cells[row].as_py()!r} in data row {row + 1:,}"
            f"{f' and {bad - 1:,} more cells are' if bad > 1 else ' is'} read as missing."
        )
    return Column("number", _GIVEN * bool(role), parsed.mark), parsed.numbers, remark


def _as_numbers(cells: pa.ChunkedArray, mark: str | None, forced: bool) -> Parsed | None:
    """Text as numbers, if it is nearly all numbers."""
    if len(cells) > 5000 and not forced:
        numbers, failed, _ = parse_numbers(cells.take(sample_rows(len(cells), 200)), mark)
        if failed is not None and failed.true_count > len(numbers) - numbers.null_count + MANY:
            return None
    parsed = parse_numbers(cells, mark)
    bad, good = 0 if parsed.failed is None else parsed.failed.true_count, len(cells) - parsed.numbers.null_count
    if forced or not bad:
        return None if bad > max(good, 1) else parsed
    if bad == 1:
        return parsed if good > 2 else None
    # Among a few values, one such as "3+" is a level of its own, not a gap.
    return parsed if good >= MOST * (good + bad) and pc.count_distinct(parsed.numbers).as_py() > 10 else None


def _judge_numbers(values: np.ndarray, cells: pa.ChunkedArray, name: Hashable) -> Column:
    size, values = len(values), values[~np.isnan(values)]
    if not len(values):
        return Column("category") if len(to_words(cells).words) > 1 else Column("unused", "it is empty")
    low, high = values.min(), values.max()
    if low == high:
        return NUMBERS if len(values) == size else Column("category")  # A tick or nothing.
    if np.isinf(high - low) or np.any(values != np.floor(values)):
        return NUMBERS
    if _names_ids(name):
        return _judge_tokens(to_words(cells), name)
    if low >= 1800_01_01 and high <= 2200_12_31:
        days = pd.unique(values).astype(np.int64).astype(str)
        if pd.to_datetime(days, format="%Y%m%d", errors="coerce").notna().all():
            return Column("date")
    # Measurements are not all of one great length, as card and phone numbers are, unless they are times since 1970.
    long = low >= 1e9 and len(str(int(low))) == len(str(int(high)))
    timed = long and len(str(int(low))) in (10, 13, 16, 19) and str(int(high))[0] == "1"
    if (_names_things(name) or (long and not timed)) and len(values) >= MANY:
        column = _judge_tokens(to_words(cells), name)
        if column == _LINK or (column.role == "id" and _names_things(name)):
            return column
    span = high - low + 1
    counts_from_start = low in (0, 1) and span == size > 5
    if len(values) == size and (counts_from_start or size >= max(MOST * span, 2.5 * MANY)) and size <= span:
        return _ROW_NUMBERS if len(pd.unique(values)) == size else NUMBERS
    return NUMBERS


def _judge_words(column: Words, name: Hashable) -> Column:
    words, counts = column.words.filter(column.filled), column.counts[column.filled]
    if len(column.words) < 2 and not _KEY_NAME.fullmatch(_spaced(name)):
        return Column("unused", "it never varies")
    if len(words) < 2:
        return _judge_tokens(column, name) if _names_ids(name) else Column("category")
    if counts[look_like_dates(words)].sum() >= MOST * counts.sum():
        day_first = day_comes_first(words)
        if np.isfinite(parse_dates(words.sort()[:: 1 + len(words) // 200], day_first)).mean() > 0.5:
            return Column("date", day_first=day_first)
    if not _names_things(name) and _are_sentences(words):
        return Column("text" if len(words) > min(counts.sum() / 2, 100) else "category")
    return _judge_tokens(column, name)


def _are_sentences(words: pa.Array) -> bool:
    """Three words a cell or more, but not after a house number."""
    if pc.all(pc.string_is_ascii(words)).as_py() and not pc.any(pc.match_substring(words, " ")).as_py():
        return False
    return words_per_cell(words) >= 3 and pc.match_substring_regex(words, r"^\d+\w?,? ").true_count < MOST * len(words)


def _judge_tokens(column: Words, name: Hashable) -> Column:
    """Ids never repeat. A category has few values in many rows each, and a link many values in few rows each."""
    counts = column.counts[column.filled]
    if _KEY_NAME.fullmatch(_spaced(name)) and 2 * len(counts) >= counts.sum():
        return Column("id", "by its name")
    if 2 * len(counts) > column.distinct == len(column.codes) and (_names_ids(name) or not _names_things(name)):
        return _DISTINCT  # Such ids may differ by letter case alone.
    if len(counts) > 1 and counts.max() == 1:
        return _DISTINCT if column.filled.all() else Column("id", "only its gaps repeat")
    # The commonest value is left out, since it may be a placeholder that most rows hold.
    if len(counts) > 1 and 3 * counts[MANY * counts <= len(counts)].sum() >= counts.sum() - counts.max():
        return _LINK
    return Column("category")


def _numbered_by_hand(table: Table) -> Table:
    """A file with no header, whose columns count from 1, starts with ids if it starts with distinct whole numbers."""
    schema = table.schema
    if schema.names[0] == 1 and len(schema.names) > 2 and schema.columns[0] == NUMBERS and len(table) >= MANY / 2:
        values = to_floats(table.column(0))
        # Among few rows they may differ by chance, unless they also stand out as the only whole numbers.
        others = (to_floats(table.column(at)) for at in schema.positions("number")[1:] if not schema.columns[at].length)
        firm = len(table) >= 5 * MANY or all(np.any(other % 1 > 0) for other in others)
        if firm and values.min() >= 0 and not np.any(values % 1) and len(pd.unique(values)) == len(values):
            return replace(table, schema=replace(schema, columns=[_DISTINCT, *schema.columns[1:]]))
    return table


def _last_resort(table: Table) -> Table:
    """With nothing else to go on, 0, 1, 2, ... is a measurement after all, and names are short texts."""
    schema = table.schema
    spare = [
        place
        for place in schema.positions("id", "link")
        if schema.columns[place].reason != _GIVEN and not _names_things(schema.names[place])
    ]
    if not spare or any(len(table.column(place).unique()) > 1 for place in schema.positions(*FEATURE_ROLES)):
        return table
    phrases = [place for place in spare if is_text(table.column(place)) and _has_spaces(table.column(place))]
    if schema.positions("link") and len(schema.names) > 1:
        spare = phrases
    columns, cells = list(schema.columns), list(table.cells) if isinstance(table.cells, list) else table.cells
    for place in phrases or spare:
        if columns[place] == _ROW_NUMBERS:
            columns[place], numbers, _ = _read(table.column(place), schema.names[place], "number", ".")
            if isinstance(cells, list):
                cells[place] = numbers
        columns[place] = Column("number" if columns[place].role == "number" else "text", "nothing else varies")
    return replace(table, cells=cells, schema=replace(schema, columns=columns))


def _has_spaces(cells: pa.ChunkedArray) -> bool:
    return bool(pc.mean(pc.match_substring_regex(cells, r"\pL \pL").cast(pa.int8())).as_py() > 0.5)


def _with_key(table: Table) -> Table:
    """Choose the ids that name the rows: those given, those best named, or else those in the first column."""
    schema = table.schema

    def claim(place: int) -> int:
        name = _spaced(schema.names[place])
        if schema.columns[place] == Column("id", _GIVEN):
            return 6
        if _KEY_NAME.fullmatch(name):
            return 5
        cells = table.column(place)
        if cells.null_count or (
            schema.columns[place] not in (_DISTINCT, _ROW_NUMBERS) and len(cells.unique()) < len(cells)
        ):
            return 0
        if _ROW_NAME.fullmatch(name) or not name or schema.columns[place].role == "text":
            return 2
        if _names_ids(name) or name.endswith("name"):
            return 3 + _names_ids(name)
        # A run of integers under a name such as "rank" or "day" is not what other files call the rows.
        return place == 0 and (schema.columns[0] != _ROW_NUMBERS or schema.names[0] == 1 or _names_things(name))

    names = [place for place in schema.positions("text") if _spaced(schema.names[place]) == "name"]
    claims = {place: claim(place) for place in schema.positions("id") + names}
    best = max(claims, key=claims.__getitem__, default=None)
    return replace(table, schema=replace(schema, key=schema.names[best] if best is not None and claims[best] else None))
