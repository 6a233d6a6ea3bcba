"""Work out from its first lines how a delimited file is laid out."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from mmap import mmap
from typing import NamedTuple

import numpy as np

from propagule.errors import InputError
from propagule.graph.edge_columns import SAMPLE_ROWS
from propagule.io.header import guess_header, names_columns
from propagule.io.numbers import NUMBER

ONE_COLUMN = "\x1f"  # A delimiter that no text holds.
DELIMITERS = "\t;|, "  # On a tie the earlier wins: it is less likely to be part of a value.
# A hash right before a word may begin a header or a hashtag, so that is not enough.
REMARK = r"^\s*(#+(\s|$|[-=*!])|%|//|```|sep=.$)"
TITLE_ROWS = 20

# Says which of some texts are ids of the graph.
Knows = Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True)
class Layout:
    """Where the rows of data begin, and how to split them."""

    delimiter: str
    header: list[str] | None
    sample: list[list[str]]  # The first rows of data, with spaces trimmed.
    width: int
    offset: int  # In bytes.
    line: int  # Counted from 1.


class _Row(NamedTuple):
    line: int  # Counted from 0.
    cells: list[str]

    def padded(self, width: int) -> "_Row":
        return _Row(self.line, padded(self.cells, width))


def find_layout(
    data: bytes | mmap, *, usual_header: bool, named: Sequence[str] = (), knows: Knows | None = None
) -> Layout:
    """The layout of `data`.

    The first row is a header if it holds one of the `named` columns, and data if it starts with an id that `knows`.
    Otherwise its content decides, or failing that `usual_header`.
    """
    mark = len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0
    raw = _first_lines(data, mark)
    b"".join(raw).decode()  # Here an error knows its place in the file.
    lines = [line.decode() for line in raw]
    top = next((number for number, line in enumerate(lines) if line.strip() and not re.match(REMARK, line)), None)
    if top is None:
        raise InputError("There are no rows in it.")
    if "\0" in lines[top] or re.match(r'\s*(<\?xml|<!DOCTYPE|<html|\{\s*("|$)|\[\s*([\[{"]|$))', lines[top], re.I):
        raise InputError("It is not a table of text. If it has another format, give it that format's extension.")
    delimiter, width = _choose_delimiter(lines, top, knows)
    rows = _split(lines, top, delimiter)
    header = _header_in_remark(lines[:top], delimiter, width)
    if knows:  # A row that starts with an id, or is below the header, is data however short.
        known = knows([row.cells[0] for row in rows])
        rows = [row.padded(width) if is_id or header else row for row, is_id in zip(rows, known, strict=True)]
    body = [row for row in rows if len(row.cells) == width]
    body = body if knows and knows(body[0].cells[:1])[0] else body[_count_titles(body) :]
    first_line, first = body[0]
    above = [row for row in rows if row.line < first_line]
    cells = [row.cells for row in body]

    if above and not header:
        header = _short_header(above[-1].cells, cells, delimiter, lines[above[-1].line])
        above = above[:-1] if header else above
    if _is_header(first, cells[1:], named, knows, usual_header and not header):
        header, body = first, body[1:]
    else:
        _refuse_lost_data(above, cells, width)
    after_first = next((row.line for row in rows if row.line > first_line), len(lines))
    start = after_first if header is first else first_line
    offset = mark + sum(map(len, raw[:start]))
    names = header and [header[0].lstrip("#% "), *header[1:]]
    return Layout(delimiter, names, [row.cells for row in body], width, offset, start + 1)


def _first_lines(data: bytes | mmap, start: int) -> list[bytes]:
    size = 1 << 17
    while True:
        lines = data[start : start + size].splitlines(keepends=True)
        if start + size >= len(data):
            return lines[:SAMPLE_ROWS]
        if len(lines) > 2 * TITLE_ROWS:
            return lines[:-1][:SAMPLE_ROWS]
        size *= 4


def _split(lines: list[str], top: int, delimiter: str) -> list[_Row]:
    """The rows from line `top` on that are neither blank nor remarks."""
    text = [" ".join(line.split()) for line in lines[top:]] if delimiter == " " else lines[top:]
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    rows, line = [], top
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not re.match(REMARK, lines[line]):
                rows.append(_Row(line, [cell.strip() for cell in cells]))
            line = top + reader.line_num
    except csv.Error:  # With the wrong delimiter, a wide row is one field too long for the module.
        pass
    return rows or [_Row(top, [lines[top].strip()])]


def _choose_delimiter(lines: list[str], top: int, knows: Knows | None) -> tuple[str, int]:
    """The delimiter that cuts the most rows into one same number of cells, and that number."""
    whole = [row.cells[0] for row in _split(lines, top, ONE_COLUMN)]
    if knows and 2 * sum(knows(whole)) >= len(whole):
        return ONE_COLUMN, 1
    fits = {}
    for delimiter in DELIMITERS:
        if any(delimiter in line for line in lines[top:]):
            rows = [row.cells for row in _split(lines, top, delimiter)]
            widths = Counter(len(cells) for cells in reversed(rows) if len(cells) > 1)
            for width, count in widths.most_common(1):
                headed = delimiter != " " and any(len(cells) == width and names_columns(cells) for cells in rows[:5])
                one_name = len(rows[0]) == 1 and names_columns(rows[0]) and rows[0][0].isalpha()
                if headed or (2 * count > len(rows) and not (one_name and delimiter in ", ")):
                    fits[delimiter] = (count / len(rows), width)
    if not fits:
        return ONE_COLUMN, 1
    best = max(fits, key=lambda delimiter: fits[delimiter][0])
    if " " in fits and fits[" "][0] == fits[best][0] and fits[" "][1] > fits[best][1] and best in "\t,":
        # Spaces win the tie in "a b 1,5" and in "1 2<tab>5".
        last = whole[-1].split()
        if len(last) > 2 and all(NUMBER.fullmatch(cell) for cell in last if best == "\t" or "," in cell):
            best = " "
    return best, fits[best][1]


def _count_titles(rows: list[_Row]) -> int:
    """How many leading rows are titles, which a spreadsheet pads with empty cells to the width of the table."""
    for place, (line, cells) in enumerate(rows[:TITLE_ROWS]):
        filled = [cell for cell in cells if cell]
        if len(filled) == 1:
            continue
        after_gap = place > 0 and line > rows[place - 1].line + 1
        is_full = all(cells[1:] if cells[-1] else cells[1:-1]) and len(filled) > 1
        if place and is_full and (after_gap or guess_header(cells, [row.cells for row in rows[place + 1 :]])):
            return place
        if all(cells[1:]) or names_columns(cells) or any(map(NUMBER.fullmatch, filled)) or (place and is_full):
            break
    return 0


def _is_header(first: list[str], rest: list[list[str]], named: Sequence[str], knows: Knows | None, usual: bool) -> bool:
    if {name.lower() for name in named if not name.isdecimal()}.intersection(cell.lower() for cell in first):
        return True
    if knows and knows(first[:1])[0] and not (len(first) > 1 and names_columns(first)):
        return False
    if knows and first[:2] == ["node", "label"]:  # As `suggest` writes it, whatever the other columns are called.
        return True
    if first[0].startswith("#") and not any(cell.startswith("#") for row in rest for cell in row[:2]):
        return True
    guess = guess_header(first, rest)
    return usual if guess is None else guess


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


def _header_in_remark(remarks: list[str], delimiter: str, width: int) -> list[str] | None:
    """The names in the last line of remarks, where SNAP and others put them."""
    last = [line.lstrip("#% ") for line in remarks if line.strip()][-1:]
    cells = _split(last, 0, delimiter)[0].cells if last else []
    plain = all(":" not in cell and not NUMBER.fullmatch(cell) for cell in cells)
    is_header = len(cells) == width > 1 and plain and (delimiter == "\t" or names_columns(cells[:2]))
    return cells if is_header else None


def _refuse_lost_data(above: list[_Row], body: list[list[str]], width: int) -> None:
    """Lines of another width above a table are titles, unless they look like its rows."""
    values = {cell for row in body for cell in row[:2]}
    for line, cells in above:
        if len(cells) not in (1, width) and not cells[0].startswith("#") and values.intersection(cells[:2]):
            raise InputError(ragged_message(line + 1, len(cells), width))


def padded(cells: list[str], width: int) -> list[str]:
    """A row with empty cells added to make up its width."""
    return cells + [""] * (width - len(cells))


def ragged_message(line: int, found: int, width: int) -> str:
    """What to say about a row of the wrong length."""
    return (
        f"Line {line:,} has {found} field{'s' * (found != 1)} where the others have {width}. "
        "The file may be cut short, or a value may need quotes."
    )
