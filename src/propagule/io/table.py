"""The one reader of tables: delimited text, Excel and Parquet, for edges, features, seeds and labels alike."""

import csv
import io
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from mmap import mmap
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from propagule.engine.threads import thread_count
from propagule.errors import InputError
from propagule.graph.edge_columns import SAMPLE_ROWS, words
from propagule.ids import as_index, as_text, few, tidy
from propagule.io.layout import REMARK, TITLE_ROWS, Knows, Layout, find_layout, padded, ragged_message
from propagule.io.numbers import decimal_mark
from propagule.io.opening import extension, parsing, read_bytes, read_lines
from propagule.progress import advise

Columns = dict[Hashable, pa.ChunkedArray]

SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}


@dataclass(frozen=True)
class Table:
    """A table that has been looked into but not yet read.

    Its columns are named by text, or numbered from 1 if it has no header. In text files and spreadsheets every cell
    is text, so `007` stays what it is, and an empty cell is null.
    """

    names: list[Hashable]
    sample: Callable[[], pd.DataFrame]  # The first rows.
    read: Callable[[Sequence[Hashable]], Columns]  # The named columns in full.
    is_text: bool = True
    decimal_mark: str | None = None


def open_table(path: Path, *, usual_header: bool, named: Sequence[Hashable] = (), knows: Knows | None = None) -> Table:
    """Open a table by its extension, or as delimited text. The options are those of `find_layout`.

    A table that is keyed by ids, as `knows` implies, is often typed by hand, so its rows may stop short.
    """
    if extension(path) in PARQUET or path.is_dir():
        return _open_parquet(path)
    with parsing("the kind of file that its name says"):
        data = _sheet_as_text(path) if extension(path) in SPREADSHEETS else read_lines(path)
    layout = find_layout(data, usual_header=usual_header, named=[n for n in named if isinstance(n, str)], knows=knows)
    places = _name_columns(layout)

    def sample() -> pd.DataFrame:
        rows = [[row[place] or None for place in places.values()] for row in layout.sample]
        return pd.DataFrame(rows, columns=list(places), dtype=object)

    mark = decimal_mark(cell for row in layout.sample for cell in row[:100])
    return Table(list(places), sample, partial(_read_text, data, layout, places, bool(knows)), decimal_mark=mark)


def texts(column: pa.ChunkedArray) -> pa.Array:
    """Any column as tidy text, for use as ids or labels."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return tidy(as_text(as_index(column)))


def first_named(columns: Sequence[Hashable], names: Sequence[str]) -> Hashable | None:
    """The column called by the earliest of `names`, which are in lower case with spaces between their words."""
    spelt = {" ".join(words(column)): column for column in reversed(columns) if isinstance(column, str)}
    return next((spelt[name] for name in names if name in spelt), None)


def _sheet_as_text(path: Path) -> bytes:
    """The first sheet that holds anything, so that titles and headers are found as they are in text."""
    from python_calamine import CalamineError

    with parsing("a spreadsheet", CalamineError), pd.ExcelFile(io.BytesIO(read_bytes(path)), engine="calamine") as book:
        read, names = partial(book.parse, header=None, dtype=object, na_filter=False), iter(book.sheet_names)
        name, sheet = next(((name, sheet) for name in names if (sheet := read(name)).size), (None, pd.DataFrame()))
        if others := [other for other in names if read(other, nrows=TITLE_ROWS).size]:
            advise(f"{path.name}: Only the sheet {name!r} is read, not {few(others)}. To use another, move it first.")
    return sheet.to_csv(sep="\t", header=False, index=False).encode()


def _open_parquet(path: Path) -> Table:
    from pyarrow import dataset

    with parsing("Parquet", pa.ArrowException):
        parts = dataset.dataset(path, format="parquet")
        if not parts.files:
            raise InputError("It is a folder with no Parquet parts in it.")
    # An index that pandas saved comes first, as it does in text, under the name that it would have there.
    index = [name for name in (parts.schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
    stored: dict[Hashable, str] = {
        re.sub(r"^__index_level_(\d+)__$", r"Unnamed: \1", name): name for name in [*index, *parts.schema.names]
    }

    def read(names: Sequence[Hashable]) -> Columns:
        with parsing("Parquet", pa.ArrowException):
            table = parts.to_table([stored[name] for name in names], use_threads=thread_count() > 1)
        return _require_rows(dict(zip(names, table.columns, strict=True)))

    def sample() -> pd.DataFrame:
        with parsing("Parquet", pa.ArrowException):
            head = parts.head(SAMPLE_ROWS, list(stored.values()))
        return head.to_pandas(ignore_metadata=True).set_axis(list(stored), axis=1)

    return Table(list(stored), sample, read, is_text=False)


def _name_columns(layout: Layout) -> dict[Hashable, int]:
    """Distinct names for the columns, with their places. A delimiter at the end of each row makes no column."""
    width = layout.width
    while width > 1 and not any(row[width - 1] for row in [*layout.sample, layout.header] if row):
        width -= 1
    if layout.header is None:
        return {place + 1: place for place in range(width)}
    places: dict[Hashable, int] = {}
    for place, name in enumerate(layout.header[:width]):
        name = name or f"Unnamed: {place}"
        places[f"{name}.{place + 1}" if name in places else name] = place
    return places


def _read_text(
    data: bytes | mmap, layout: Layout, places: dict[Hashable, int], may_be_short: bool, names: Sequence[Hashable]
) -> Columns:
    wanted = [str(places[name]) for name in names]
    if layout.offset >= len(data):
        raise InputError("It has a header but no rows.")
    quoted = data.find(b'"') >= 0
    # Arrow does not skip the space in `a, "b"`, and would keep the quotes.
    spaced = quoted and re.match(rb'[^\r\n]*"[,;] "|[^"\r\n]*[,;] "', data[layout.offset : layout.offset + 999])
    body = re.sub(rb'([,;]) "', rb'\1"', data[layout.offset :]) if spaced else memoryview(data)[layout.offset :]
    parse = partial(_parse, layout=layout, wanted=list(dict.fromkeys(["0", *wanted])), quoted=quoted)
    try:
        table = parse(body)
    except pa.ArrowInvalid:
        str(data, "utf-8")  # Names the line, if that is the fault.
        body = _squeeze(bytes(body)) if layout.delimiter == " " else body
        table = _parse_irregular(_pad(bytes(body), layout) if may_be_short else body, parse, layout)
    last = [column[-1].as_py() or "" for column in table.columns] if len(table) else []
    if any(cell.endswith(("\n", "\r")) for cell in last) and not data[-4:].rstrip().endswith(b'"'):
        raise InputError(f"A quote is never closed, in the row that starts with {last[0][:40]!r}.")

    if layout.width == 1 or layout.delimiter == " ":  # Here a remark can have the width of a row.
        table = _without(table, reduce(pc.or_, (pc.equal(table["0"], mark) for mark in "#%")))
        if layout.width == 1:
            table = _without(table, pc.match_substring_regex(table["0"], r"^(# |```|\s+$)"))
    if layout.width > 1 and all(column.null_count for column in table.columns):
        table = _without(table, reduce(pc.and_, (column.is_null() for column in table.columns)))
    return _require_rows({name: table[place] for name, place in zip(names, wanted, strict=True)})


def _parse(
    body: bytes | memoryview, layout: Layout, wanted: list[str], quoted: bool, on_ragged: Callable | None = None
) -> pa.Table:
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=[str(place) for place in range(layout.width)],
            block_size=min(max(1 << 22, layout.width << 14), 1 << 28),  # Many rows to a block, however wide.
            use_threads=on_ragged is None and thread_count() > 1,
        ),
        pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=quoted, invalid_row_handler=on_ragged),
        pyarrow.csv.ConvertOptions(
            include_columns=wanted,
            column_types=dict.fromkeys(wanted, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )


def _parse_irregular(body: bytes | memoryview, parse: Callable[..., pa.Table], layout: Layout) -> pa.Table:
    """Parse again, passing over blank lines and remarks. Any other row of the wrong length is an error."""
    ragged = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(" \t,;") or re.match(REMARK, row.text) or re.match(r"#\S+ ", row.text):
            return "skip"
        ragged.append(row)
        return "error"

    with parsing("a table"):
        try:
            return parse(body, on_ragged=judge)
        except pa.ArrowInvalid:
            if not ragged:
                raise
    text = re.escape(ragged[0].text.encode())
    found = re.search(rb"(?<![^\r\n])" + text + rb"(?![^\r\n])", body)
    before = len(bytes(body[: found.start()]).splitlines()) if found else 0
    raise InputError(ragged_message(layout.line + before, ragged[0].actual_columns, layout.width))


def _squeeze(body: bytes) -> bytes:
    """One space between cells and none around them, however the columns were aligned."""
    body = body.replace(b"\t", b" ")
    while b"  " in body:
        body = body.replace(b"  ", b" ")
    for end in b"\n", b"\r":
        body = body.replace(b" " + end, end).replace(end + b" ", end)
    return body.strip(b" ")


def _pad(body: bytes, layout: Layout) -> bytes:
    lines = io.StringIO(body.decode(), newline="")
    full = io.StringIO()
    with parsing("a table", csv.Error):
        rows = (
            row if row and not re.match(REMARK, row[0]) else [] for row in csv.reader(lines, delimiter=layout.delimiter)
        )
        csv.writer(full, delimiter=layout.delimiter).writerows(row and padded(row, layout.width) for row in rows)
    return full.getvalue().encode()


def _without(table: pa.Table, mask: pa.ChunkedArray) -> pa.Table:
    return table.filter(pc.invert(mask.fill_null(False))) if pc.any(mask).as_py() else table


def _require_rows(columns: Columns) -> Columns:
    if not any(map(len, columns.values())):
        raise InputError("It has a header but no rows.")
    return columns
