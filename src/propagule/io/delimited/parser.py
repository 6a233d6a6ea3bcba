"""Parse the rows of a delimited file, whose layout is known, into columns of text."""

import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from mmap import mmap

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from propagule.engine.threads import thread_count
from propagule.errors import InputError
from propagule.io.delimited.layout import Layout, count_lines, ragged_message
from propagule.io.delimited.splitting import QUOTED, REMARK
from propagule.io.opening import LONGEST_LINE, MEGABYTE, NoRowsError, parsing
from propagule.progress import logger
from propagule.tables.cells import NUMBER

Body = bytes | memoryview


def read_columns(
    data: bytes | mmap, layout: Layout, places: list[int], *, is_typed_in: bool, keep_empty: bool, size: int | None
) -> list[pa.ChunkedArray]:
    """The columns at `places`. A file that `is_typed_in` by hand may have short rows, and remarks in one column.

    Empty rows at the end are kept only to make up the `size` that the table must have.
    """
    end = _end_of_rows(data, layout)
    if layout.offset >= end:
        raise NoRowsError("It has a header but no rows.")
    quoted = data.find(b'"', layout.offset) >= 0
    # Arrow does not skip the space in `a, "b"`, and would keep the quotes.
    head = data[layout.offset : layout.offset + 999]
    spaced = quoted and layout.delimiter in ",;" and re.match(rb'[^\r\n]*"[,;] "|[^"\r\n]*[,;] "', head)
    body: Body = memoryview(data)[layout.offset : end]
    body = re.sub(rb'([,;]) "', rb'\1"', bytes(body)) if spaced else body
    wanted = [str(place) for place in dict.fromkeys([0, *places])]
    parser = _Parser(layout, wanted, quoted and not layout.by_line, is_typed_in, keep_empty and layout.width == 1)
    try:
        table = _parse_quoted(body, parser) if parser.quoted else parser.parse(body)
    except InputError:
        str(data, "utf-8")  # Names the line, if that is the fault.
        raise
    table = _unquoted(table) if quoted and layout.by_line else table

    if layout.width == 1 and is_typed_in:  # These remarks have the width of a row.
        table = _without(table, pc.match_substring_regex(table["0"], r"^(# |```|\s+$|[#%]$)"))
    elif layout.delimiter == " " and layout.width <= 4 and not layout.by_line:  # A wider table may be of words.
        table = _without(table, pc.is_in(table["0"], pa.array(["#", "%"])))
    table = _without_repeated_header(table, layout.header) if layout.header else table
    if not keep_empty and all(column.null_count for column in table.columns):
        table = _without(table, reduce(pc.and_, (column.is_null() for column in table.columns)))
    if keep_empty and size and 0 < size - len(table) <= count_lines(data[end:]):
        table = pa.concat_tables([table, table.take(pa.nulls(size - len(table), pa.int64()))])
    return [table[str(place)] for place in places]


def _without_repeated_header(table: pa.Table, header: list[str]) -> pa.Table:
    """Where files were joined, the header comes again. Letters and numbers, as in `a,b`, could be a row by chance."""
    names = {place: name for place in table.column_names if (name := header[int(place)])}
    if len(names) < 2 or all(len(name) < 2 or NUMBER.fullmatch(name) for name in names.values()):
        return table
    repeats = True
    for place, name in reversed(names.items()):  # A byte-order mark or a hash may stand before the first.
        repeats = pc.and_(repeats, (pc.ends_with if place == "0" else pc.equal)(table[place], name))
        if not pc.any(repeats).as_py():
            return table
    logger.info(f"Passed over repeats of the header: {pc.sum(repeats).as_py():,}.")
    return _without(table, repeats)


@dataclass(frozen=True)
class _Parser:
    layout: Layout
    wanted: list[str]
    quoted: bool
    may_be_short: bool
    keeps_blank_lines: bool

    def parse(self, body: Body) -> pa.Table:
        """The quick way, and if that fails, one that passes over blank lines and remarks."""
        with suppress(pa.ArrowInvalid):
            return self.read(body)
        body = _squeeze(bytes(body)) if self.layout.delimiter == " " else body
        body = self._pad(body) if self.may_be_short and not self.layout.by_line else body
        ragged, remarks = [], []

        def judge(row: pyarrow.csv.InvalidRow) -> str:
            if re.match(REMARK, row.text) or re.match(r"#\S+ ", row.text):
                remarks.append(row.text)
            elif row.text.strip(" \t,;"):
                ragged.append(row)
            return "error" if ragged else "skip"

        with parsing("a table"):
            try:
                table = self.read(body, judge)
            except pa.ArrowInvalid:
                if not ragged:
                    raise
                raise InputError(self._describe(ragged[0], bytes(body))) from None
        if remarks:
            logger.info(f"Passed over comments among the rows: {len(remarks):,}, such as {remarks[0][:40]!r}.")
        return table

    def read(self, body: Body, on_ragged: Callable | None = None) -> pa.Table:
        width = self.layout.width
        least = 2 * LONGEST_LINE if on_ragged else 4 * MEGABYTE
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(
                column_names=[str(place) for place in range(width)],
                block_size=min(max(least, width << 14), 1 << 28),  # Many rows to a block, however wide.
                use_threads=on_ragged is None and thread_count() > 1,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.layout.delimiter,
                quote_char=self.quoted and '"',
                newlines_in_values=self.quoted,
                ignore_empty_lines=not self.keeps_blank_lines,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=self.wanted,
                column_types=dict.fromkeys(self.wanted, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _describe(self, row: pyarrow.csv.InvalidRow, body: bytes) -> str:
        text, start = row.text.encode(), -1
        while (start := body.find(text, start + 1)) > 0:
            if body[start - 1] in b"\r\n" and body[start + len(text) : start + len(text) + 1] in b"\r\n":
                break
        return ragged_message(
            self.layout.line + count_lines(body[: max(start, 0)]), row.actual_columns, row.expected_columns
        )

    def _pad(self, body: Body) -> bytes:
        delimiter, width, full = self.layout.delimiter, self.layout.width, io.StringIO()
        with parsing("a table", csv.Error):
            rows = csv.reader(io.StringIO(str(body, "utf-8", "surrogateescape"), newline=""), delimiter=delimiter)
            kept = (row if row and not re.match(REMARK, row[0]) else [] for row in rows)
            csv.writer(full, delimiter=delimiter).writerows(row and row + [""] * (width - len(row)) for row in kept)
        return full.getvalue().encode(errors="surrogateescape")


def _parse_quoted(body: Body, parser: _Parser) -> pa.Table:
    """Honour the quotes, unless they swallow lines that are each a full row."""
    layout, by_line = parser.layout, replace(parser, quoted=False, may_be_short=False)
    are_optional = layout.delimiter in "\t "
    try:
        table = parser.parse(body)
    except InputError:
        with suppress(InputError):
            if are_optional:
                return _unquoted(by_line.parse(body))
        raise
    if len(table) == count_lines(body):
        return table
    plain = table
    with suppress(pa.ArrowInvalid):
        plain = by_line.read(body) if layout.width > 1 else table
    if swallowed := len(plain) - len(table):
        if are_optional:
            return _unquoted(plain)
        opens = [number for number, line in enumerate(bytes(body).splitlines(), layout.line) if line.count(b'"') % 2]
        if opens and (swallowed > len(opens) or len(opens) % 2):  # An address on two lines may look like two rows.
            fault = "is never closed" if len(opens) % 2 else f"makes one cell of {swallowed + 1:,} rows"
            raise InputError(f'The quote on line {opens[0]:,} {fault}. Remove it, or write such a cell as """a cell".')
    last = [column[-1].as_py() or "" for column in table.columns] if len(table) else []
    if any(cell.endswith(("\n", "\r")) for cell in last) and not bytes(body[-4:]).rstrip().endswith(b'"'):
        raise InputError(f"A quote is never closed, in the row that starts with {last[0][:40]!r}.")
    return table


def _unquoted(table: pa.Table) -> pa.Table:
    """Take the quotes off the cells that are quoted as a whole."""

    def unquote(column: pa.ChunkedArray) -> pa.ChunkedArray:
        inner = pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"')
        cells = pc.if_else(pc.match_substring_regex(column, QUOTED), inner, column)
        return pc.if_else(pc.equal(column, '""'), None, cells)

    has_quotes = [pc.any(pc.starts_with(column, '"')).as_py() for column in table.columns]
    columns = [unquote(column) if has else column for column, has in zip(table.columns, has_quotes, strict=True)]
    return pa.table(columns, names=table.column_names)


def _end_of_rows(data: bytes | mmap, layout: Layout) -> int:
    """Where the last line that holds anything ends."""
    for end in range(len(data), layout.offset, -MEGABYTE):
        start = max(end - MEGABYTE, layout.offset)
        if filled := len(data[start:end].rstrip(b" \r\n\x1a" + layout.delimiter.encode())):
            line_end = re.search(rb"\r\n?|\n", data[start + filled : start + filled + MEGABYTE])
            return start + filled + line_end.end() if line_end else len(data)
    return layout.offset


def _squeeze(body: bytes) -> bytes:
    """One space between cells and none around them, however the columns were aligned."""
    body = body.replace(b"\t", b" ")
    while b"  " in body:
        body = body.replace(b"  ", b" ")
    for end in b"\n", b"\r":
        body = body.replace(b" " + end, end).replace(end + b" ", end)
    return body.strip(b" ")


def _without(table: pa.Table, mask: pa.ChunkedArray) -> pa.Table:
    return table.filter(pc.invert(mask.fill_null(False))) if pc.any(mask).as_py() else table
