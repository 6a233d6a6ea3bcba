"""Work out from its first lines how a delimited file is laid out: its titles, its header and its rows."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from mmap import mmap

import numpy as np

from propagule.errors import InputError
from propagule.ids import few
from propagule.io.delimited.header import guess_header, names_columns, only_header_words
from propagule.io.delimited.splitting import (
    DELIMITERS,
    ONE_COLUMN,
    REMARK,
    RULE,
    TITLE_ROWS,
    Knows,
    Row,
    choose_delimiter,
    first_lines,
    has_stray_quotes,
    split,
)
from propagule.io.opening import ENCODING_ADVICE, MEGABYTE, NoRowsError
from propagule.tables.cells import GAPS, NUMBER

HEADER_ADVICE = "Pass --header or --no-header with the file's name (header= in Python)."


@dataclass(frozen=True)
class Expected:
    """What is known of a table before it is read. The first four are the options of `open_table`."""

    usual_header: bool
    named: Sequence[str] = ()
    knows: Knows | None = None
    size: int | None = None
    header: bool | None = None  # As the user has declared it.
    delimiters: str = DELIMITERS
    is_plain_text: bool = False  # In a .txt file of one column, each line is a cell whatever its quotes.


@dataclass(frozen=True)
class Layout:
    """Where the rows of data begin, and how to split them."""

    delimiter: str
    header: list[str] | None
    sample: list[list[str]]  # The first rows of data, with spaces trimmed.
    width: int
    offset: int  # In bytes.
    line: int  # Counted from 1.
    by_line: bool = False  # No quote spans cells or lines.
    titles: list[str] = field(default_factory=list)  # The lines above the table, other than remarks.
    may_be_header: bool = False  # The first row is read as data, but nothing shows that it is.
    may_be_data: bool = False  # The header of a list is one only by its looks.


def find_layout(data: bytes | mmap, expected: Expected) -> Layout:
    """The layout of `data`, which is UTF-8."""
    mark = len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0
    raw, knows = first_lines(data, mark), expected.knows
    b"".join(raw).decode()  # Here an error knows its place in the file.
    if expected.usual_header and (vectors := _word_vectors(data, raw, mark)):
        return vectors
    lines = [line.decode() for line in raw]
    top = _top(lines)
    delimiter, width = choose_delimiter(lines, top, knows, expected.usual_header, expected.delimiters)
    by_line = expected.is_plain_text if delimiter == ONE_COLUMN else has_stray_quotes(lines[top:], delimiter)
    rows = split(lines, top, delimiter, by_line=by_line)
    header = None if expected.header is False else _header_in_remark(lines[:top], delimiter, width, rows)
    if knows:  # A row that starts with an id, or is below the header, is data however short.
        known = knows([row.cells[0] for row in rows])
        rows = [row.padded(width) if is_id or header else row for row, is_id in zip(rows, known, strict=True)]
    body = [row for row in rows if len(row.cells) == width]
    body = body if knows and knows(body[0].cells[:1])[0] else body[_count_titles(body) :]
    first, cells = body[0], [row.cells for row in body]
    above = [row for row in rows if row.line < first.line]

    if above and not header and expected.header is not False:
        header = _short_header(above[-1].cells, cells, delimiter, lines[above[-1].line])
        above = above[:-1] if header else above
    # Blank lines at the end may be empty rows or nothing, so the count of lines then shows nothing.
    size = None if re.search(rb"\n\s*\n\s*$", data[-80:]) else expected.size
    excess = None if size is None else count_lines(data) - first.line - size
    is_header = _is_header(cells, expected, bool(header), excess)
    may_be_data = bool(is_header) and width == 1 and excess != 1 and _may_be_item(cells, expected)
    if is_header:
        if len(cells) > 2 and _continues_header(cells[1], cells[2:]):
            first, other = (body[1], first) if names_columns(cells[1]) and all(cells[1]) else (first, body[1])
            above, body = [*above, other], body[1:]
        header, cells = first.cells, [row.cells for row in body[1:]]
    else:
        _refuse_lost_data(above, cells, width)
    start = body[0].end if is_header else first.line
    if is_header and start < len(lines) and re.match(RULE, lines[start]):
        start += 1
    names = header and [header[0].lstrip("#% "), *header[1:]]
    titles = [" ".join(filter(None, row.cells)) for row in above]
    offset = mark + sum(map(len, raw[:start]))
    return Layout(delimiter, names, cells, width, offset, start + 1, by_line, titles, is_header is None, may_be_data)


def count_lines(data: bytes | mmap | memoryview) -> int:
    """How many lines there are, with a last one that has no end."""
    codes, end = np.frombuffer(data, np.uint8), ord("\n" if b"\n" in bytes(data[:MEGABYTE]) else "\r")
    ends = sum(np.count_nonzero(codes[start : start + MEGABYTE] == end) for start in range(0, len(codes), MEGABYTE))
    return int(ends + (len(codes) > 0 and codes[-1] != end))


def ragged_message(line: int, found: int, width: int) -> str:
    """What to say about a row of the wrong length."""
    return (
        f"Line {line:,} has {found:,} field{'s' * (found != 1)} where the others have {width:,}. "
        "The file may be cut short, a value may need quotes, or the line may be a note that you can delete."
    )


def _top(lines: list[str]) -> int:
    """The first line that is neither blank nor a remark."""
    top = next((number for number, line in enumerate(lines) if line.strip() and not re.match(REMARK, line)), None)
    if top is None:
        raise NoRowsError("There are no rows in it.")
    if "\0" in lines[top]:
        raise InputError(f"It is not a table of UTF-8 text. {ENCODING_ADVICE}")
    if re.match(r'\s*(<\?xml|<!DOCTYPE|<html|\{\s*("|$)|\[\s*([\[{"]|$))', lines[top], re.I):
        raise InputError("It is not a table of text. If it has another format, give it that format's extension.")
    return top


def _word_vectors(data: bytes | mmap, raw: list[bytes], mark: int) -> Layout | None:
    """word2vec's text format: the numbers of rows and of dimensions, and then a word and its vector on each line."""
    counts = re.fullmatch(rb"(\d{1,12}) (\d{1,12})\s*", raw[0]) if len(raw) > 1 else None
    if not counts or (width := int(counts[2]) + 1) < 3 or len(raw[1].split()) != width:
        return None
    if (found := count_lines(data) - 1) < int(counts[1]):
        raise InputError(f"Its first line announces {int(counts[1]):,} vectors, but {found:,} follow. It is cut short.")
    sample = [[cell.decode() for cell in cells] for line in raw[1:] if len(cells := line.split()) == width]
    names = ["id", *(f"x{place}" for place in range(1, width))]
    return Layout(" ", names, sample, width, mark + len(raw[0]), 2, by_line=True)


def _count_titles(rows: list[Row]) -> int:
    """How many leading rows are titles, which a spreadsheet pads with empty cells to the width of the table."""
    for place, (line, _, cells) in enumerate(rows[:TITLE_ROWS]):
        if (
            all(cells) and names_columns(cells[:1]) and not cells[0].endswith(":")
        ):  # Whatever stands above a plain header, with a gap, is a title.
            if place and line > rows[place - 1].end and guess_header(cells, [row.cells for row in rows[place + 1 :]]):
                return place
            break
    for place, (line, _, cells) in enumerate(rows[:TITLE_ROWS]):
        filled, below = [cell for cell in cells if cell], [row.cells for row in rows[place + 1 :]]
        is_series = len(cells) == 2 and not cells[0] and below and not names_columns(below[0])  # As R heads one.
        if (len(filled) == 1 and not is_series) or (len(filled) <= 2 and filled[0].endswith(":")):
            continue
        after_gap = place > 0 and line > rows[place - 1].line + 1
        is_full = all(cells[1:] if cells[-1] else cells[1:-1])
        if place and is_full and (after_gap or guess_header(cells, below)):
            return place
        if all(cells[1:]) or names_columns(cells) or any(map(NUMBER.fullmatch, filled)) or (place and is_full):
            break
    return 0


def _is_header(rows: list[list[str]], expected: Expected, found: bool, excess: int | None) -> bool | None:
    """Whether the first row is the header, given that another was `found` above it or not. None leaves it open.

    `excess` is how many more lines there are than the table must have rows.
    """
    first, rest, knows = rows[0], rows[1:], expected.knows
    if expected.header is not None and not found:
        return expected.header
    if {name.lower() for name in expected.named if not name.isdecimal()}.intersection(cell.lower() for cell in first):
        return True
    if knows and knows(first[:1])[0] and not (len(first) > 1 and names_columns(first)):
        return False
    if knows and first[:2] == ["node", "label"]:  # As `suggest` writes it, whatever the other columns are called.
        return True
    if len(first) == 1 and excess == 0 and _may_be_item(rows, expected):
        return False
    if first[0].startswith("#") and not any(cell.startswith("#") for row in rest for cell in row[:2]):
        return True
    guess = guess_header(first, rest, of_edges=not expected.usual_header and not knows)
    if guess is not None or found:
        return bool(guess)
    if knows or not rest:  # The row names no node, so nothing is lost by either reading.
        return expected.usual_header
    if not expected.usual_header:
        return None
    if excess in (0, 1):
        return excess == 1
    raise InputError(f"It is not clear whether the first row, {few(first, 3)}, is a header. {HEADER_ADVICE}")


def _may_be_item(rows: list[list[str]], expected: Expected) -> bool:
    """Whether the first line of a list could be one of its items, as `Thanks` above sentences or `EGFR` above genes."""
    (cell,), *rest = rows
    if expected.header or expected.knows or cell.lower() in map(str.lower, expected.named):
        return False
    is_name = len(cell) == 1 or (names_columns([cell]) and only_header_words(cell))
    return not is_name and 2 * sum(bool(NUMBER.fullmatch(row[0])) for row in rest) <= len(rest)


def _continues_header(row: list[str], below: list[list[str]]) -> bool:
    """Whether the row under a header is its second line, of units or of names: it has words above all the numbers."""
    if row[0] and not names_columns(row):
        return False
    columns = zip(row, zip(*below[:20], strict=True), strict=True)
    above_numbers = [cell for cell, column in columns if all(map(NUMBER.fullmatch, column))]
    has_words = any(cell.lower() not in GAPS and not cell.startswith("#") for cell in above_numbers)
    return has_words and not any(map(NUMBER.fullmatch, above_numbers))


def _short_header(cells: list[str], body: list[list[str]], delimiter: str, line: str) -> list[str] | None:
    """A header that lacks one cell: R has none for its row names, and rows may end with a delimiter."""
    if len(cells) != len(body[0]) - 1 or len(cells) < 2 or line.startswith("#"):
        return None
    if any(cell in row for row in body for cell in cells[:2]):
        return None
    if not any(row[-1] for row in body):
        return [*cells, ""] if guess_header([*cells, ""], body) else None
    row_names = len({row[0] for row in body}) == len(body) and (delimiter != " " or line.startswith('"'))
    return ["", *cells] if row_names and guess_header(["", *cells], body) else None


def _header_in_remark(remarks: list[str], delimiter: str, width: int, rows: list[Row]) -> list[str] | None:
    """The names in the last line of remarks, where SNAP, STRING and NumPy put them."""
    last = [line.lstrip("#% ").rstrip("# \r\n").replace(" ## ", delimiter) for line in remarks if line.strip()][-1:]
    cells = split(last, 0, delimiter)[0].cells if last else []
    if not len(cells) == width > 1 or any(":" in cell or NUMBER.fullmatch(cell) for cell in cells):
        return None
    if delimiter == "\t" or names_columns(cells[:2]):
        return cells
    body = [row.cells for row in rows if len(row.cells) == width]
    return cells if " " not in "".join([delimiter, *cells[1:]]) and guess_header(cells, body) else None


def _refuse_lost_data(above: list[Row], body: list[list[str]], width: int) -> None:
    """Lines of another width above a table are titles, unless they look like its rows."""
    values = {cell for row in body for cell in row[:2]}
    for line, _, cells in above:
        if len(cells) not in (1, width) and not cells[0].startswith("#") and values.intersection(cells[:2]):
            raise InputError(ragged_message(line + 1, len(cells), width))
