"""Read the records of JSON and JSON Lines files as columns."""

import json
import re
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from propagule.errors import InputError
from propagule.ids import few
from propagule.io.delimited.splitting import check_columns
from propagule.io.opening import extension, read_text

JSON = {".json", ".jsonl", ".ndjson"}


def read_json(path: Path) -> Any:
    """The file's one value, or a list of its values if there are several, as in JSON Lines."""
    text, decoder, spaces = read_text(path), json.JSONDecoder(), re.compile(r"\S|\Z")
    values, end = [], 0
    try:
        while (start := spaces.search(text, end)) and start[0]:
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno:,} is not JSON, or is cut short ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        raise InputError("It holds JSON that is nested too deeply, or a number that is too long.") from error
    is_one_record = extension(path) != ".json" and len(values) == 1 and isinstance(values[0], dict)
    return values[0] if len(values) == 1 and not is_one_record else values


def as_columns(content: Any) -> dict[Hashable, pa.ChunkedArray]:
    """The table in a JSON value. Nested objects give columns such as `user.name`, and arrays give numbered ones."""
    rows = _rows(content)
    if not rows:
        raise InputError("There are no records in it.")
    records = [dict(_fields(row)) for row in rows]
    names = list(dict.fromkeys(name for record in records for name in record))
    check_columns(len(names))
    if len(names) > 1000 and len(names) * len(records) > 100 * sum(map(len, records)):
        raise InputError(f"Its records do not share their fields: there are {len(names):,}. Save a table of records.")
    return {name: pa.chunked_array([_column([record.get(name) for record in records])]) for name in names}


def _rows(content: Any) -> list[Any]:
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    if {"columns", "data"} <= content.keys():  # pandas' "split".
        return [dict(zip(content["columns"], row, strict=False)) for row in content["data"]]
    tables = [key for key, value in content.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1:
        return content[tables[0]]
    if not any(isinstance(value, list | dict) for value in content.values()):
        return [list(pair) for pair in content.items()]  # Such as each node's label.
    raise InputError(
        f"It is an object with the keys {few(content)}, not one list of records. Save a list with an object for each "
        'row, as pandas does with orient="records".'
    )


def _fields(value: Any, prefix: str = "") -> Iterator[tuple[Hashable, Any]]:
    if not isinstance(value, dict):
        yield from enumerate(value if isinstance(value, list) else [value], 1)
        return
    for key, inner in value.items():
        if isinstance(inner, dict):
            yield from _fields(inner, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", inner


def _column(values: list[Any]) -> pa.Array:
    """Typed if the values share a type that holds them exactly, and otherwise text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([value if isinstance(value, str | None) else json.dumps(value) for value in values])
