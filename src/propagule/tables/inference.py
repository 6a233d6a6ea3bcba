"""Infer a table's schema, and read later tables by it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from propagule.engine.threads import parallel_map
from propagule.errors import InputError
from propagule.ids import few
from propagule.progress import advise
from propagule.tables.naming import hint_of, name_words
from propagule.tables.roles import DISTINCT, FEW, GIVEN, MANY, ROW_NUMBERS, may_not_be_numbers, read_column
from propagule.tables.schema import FEATURE_ROLES, NUMBERS, ROLES, Schema, position_of
from propagule.tables.table import Table, as_table, to_floats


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
    todo = dict.fromkeys([] if table.typed else _doubtful(table, guess)) | given
    table = _reread(table, todo, dict.fromkeys(todo, decimal_mark))
    if links is not None:
        others = [names[place] for place in table.schema.positions("link") if place not in given]
        table = table.without(dict.fromkeys(others, "not among the given links"))
    table = _last_resort(_with_leading_ids(table))
    return replace(table, schema=replace(table.schema, key=_key(table)))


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
    table = Table(cells, schema, typed=True)
    if not isinstance(cells, list):
        return table
    marks = {at: schema.columns[at].decimal_mark for at in schema.positions("number") if not schema.columns[at].length}
    return replace(_reread(table, dict.fromkeys(marks, "number"), marks), schema=schema)


def _given_roles(names: Any, roles: Any, links: Iterable[Hashable] | None) -> dict[int, str]:
    if isinstance(roles, Schema):
        roles = {name: column.role for name, column in zip(roles.names, roles.columns, strict=True)}
    if roles is not None and not isinstance(roles, Mapping):
        raise InputError(f"The schema must map columns to roles, such as {{'zip': 'category'}}, not be {roles!r}.")
    links = () if links is None else [links] if isinstance(links, str) else links
    roles = dict(roles or {}) | dict.fromkeys(links, "link")
    for name, role in roles.items():
        if role not in ROLES:
            raise InputError(f"Column {name!r} cannot have the role {role!r}. Choose one of {', '.join(ROLES)}.")
    places = {name: place for place, name in enumerate(names)} if roles else {}
    return {position_of(places, name): role for name, role in roles.items()}


def _doubtful(table: Table, guess: bool) -> list[int]:
    """The columns that may be anything but plain numbers."""
    names, cells = table.schema.names, table.cells
    if isinstance(cells, list):
        return list(range(len(names)))
    if sparse.issparse(cells) or (isinstance(names, range) and not guess):
        return []
    named = not isinstance(names, range) and np.array([bool(hint_of(name)) for name in names])
    return np.flatnonzero(may_not_be_numbers(cells) | named).tolist()


def _reread(table: Table, roles: Mapping[int, str | None], marks: Mapping[int, str | None]) -> Table:
    """The table with the columns at some places read in these roles, or judged where the role is None."""
    names, columns = table.schema.names, list(table.schema.columns)
    cells = list(table.cells) if isinstance(table.cells, list) else table.cells
    readings = parallel_map(lambda at: read_column(table.column(at), names[at], roles[at], marks[at]), roles)
    for place, reading in zip(roles, readings, strict=True):
        columns[place] = reading.column
        if isinstance(cells, list):
            cells[place] = reading.cells
        if reading.warning:
            advise(reading.warning)
    return replace(table, cells=cells, schema=Schema(names, columns), typed=True)


def _with_leading_ids(table: Table) -> Table:
    """A file with no header, whose columns count from 1, starts with ids if it starts with distinct whole numbers."""
    schema = table.schema
    if schema.names[0] == 1 and len(schema.names) > 2 and schema.columns[0] == NUMBERS and len(table) >= FEW:
        values = to_floats(table.column(0))
        # Among few rows they may differ by chance, unless they also stand out as the only whole numbers.
        others = (to_floats(table.column(at)) for at in schema.positions("number")[1:] if not schema.columns[at].length)
        firm = len(table) >= 5 * MANY or all(np.any(other % 1 > 0) for other in others)
        if firm and values.min() >= 0 and not np.any(values % 1) and len(pd.unique(values)) == len(values):
            return replace(table, schema=replace(schema, columns=[DISTINCT, *schema.columns[1:]]))
    return table


def _last_resort(table: Table) -> Table:
    """With nothing else to go on, 0, 1, 2, ... is a measurement after all, and single words are short texts."""
    schema = table.schema
    spare = {
        place: "number" if schema.columns[place] == ROW_NUMBERS else "text"
        for place in schema.positions("id", "link")
        if schema.columns[place].reason != GIVEN and hint_of(schema.names[place]) in ("", "code", "name")
    }
    if not spare or (schema.positions("link") and len(schema.names) > 1):
        return table
    for place in schema.positions(*FEATURE_ROLES):
        if schema.columns[place].length or len(table.column(place).unique()) > 1:
            return table
    return _reread(table, spare, dict.fromkeys(spare, "."))


def _key(table: Table) -> Hashable:
    """The ids that name the rows: those given, those best named, or else those in the first column."""
    schema = table.schema

    def claim(place: int) -> int:
        column, name, cells = schema.columns[place], schema.names[place], table.column(place)
        hint, is_name = hint_of(name), name_words(name)[-1:] == ["name"]
        if column.role == "id" and (column.reason == GIVEN or hint == "key"):
            return 6 + (column.reason == GIVEN)
        # A run of integers under a name such as "rank" or "day" is not what other files call the rows.
        leads = place == 0 and (column != ROW_NUMBERS or name == 1 or hint == "thing")
        strength = 5 if hint == "id" else 4 if is_name else 2 if hint == "row" else 3 * leads
        strength = int(is_name) if column.role == "text" else strength
        if not strength or cells.null_count:
            return 0
        return strength if column in (DISTINCT, ROW_NUMBERS) or len(cells.unique()) == len(cells) else 0

    claims = {place: claim(place) for place in schema.positions("id", "text")}
    best = max(claims, key=claims.__getitem__, default=None)
    return schema.names[best] if best is not None and claims[best] else None
