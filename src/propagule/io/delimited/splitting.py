"""Cut the first lines of a text file into cells, and find the delimiter that does it best."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from mmap import mmap
from typing import NamedTuple

import numpy as np

from propagule.errors import InputError
from propagule.graph.edges.columns import SAMPLE_ROWS
from propagule.io.delimited.header import names_columns
from propagule.io.opening import MEGABYTE
from propagule.tables.cells import NUMBER

ONE_COLUMN = "\x1f"  # A delimiter that no text holds.
DELIMITERS = "\t;|, "  # On a tie the earlier wins: it is less likely to be part of a value.
RULE = r"[|+: ]*---[-+|:,;\s]*$"  # As Markdown and database clients draw one under the header.
# A hash right before a word may begin a header or a hashtag, so that is not enough.
REMARK = r"^\s*(#+(\s|$|[-=*!])|%|//|```|sep=.$|\(\d+ rows?( affected)?\)\s*$)"
QUOTED = r'^"((?:[^"]|"")+)"$'
TITLE_ROWS = 20
MOST_COLUMNS = 500_000

# Says which of some texts are ids of the graph.
Knows = Callable[[Sequence[str]], np.ndarray]


class Row(NamedTuple):
    """The cells of one row, with spaces trimmed, and the lines that it spans, counted from 0."""

    line: int
    end: int
    cells: list[str]

    def padded(self, width: int) -> "Row":
        """With empty cells added to make up its width."""
        return self._replace(cells=self.cells + [""] * (width - len(self.cells)))


def check_columns(count: int) -> None:
    """Refuse a table that is too wide."""
    if count > MOST_COLUMNS:
        raise InputError(f"It has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Save it as .npy or .npz.")


def first_lines(data: bytes | mmap, start: int) -> list[bytes]:
    """Enough whole lines to judge the file by."""
    size = 1 << 17
    while True:
        lines = data[start : start + size].splitlines(keepends=True)
        is_all = start + size >= len(data)
        if is_all or len(lines) > (2 * TITLE_ROWS if size < 8 * MEGABYTE else 2):
            lines = (lines if is_all else lines[:-1])[:SAMPLE_ROWS]
            for line in lines:
                if len(line) > MOST_COLUMNS:
                    check_columns(1 + max(map(line.count, DELIMITERS.encode())))
            return lines
        size *= 2


def has_stray_quotes(lines: list[str], delimiter: str) -> bool:
    """Whether each line is a full row although some leave a quote open. Between tabs or spaces, quotes are optional."""
    if delimiter not in "\t " or not any(line.count('"') % 2 for line in lines):
        return False
    widths = {len(_pieces(line, delimiter)) for line in lines if line.strip() and not re.match(REMARK, line)}
    return len(widths) == 1 and widths != {1}


def split(lines: list[str], top: int, delimiter: str, *, by_line: bool = False) -> list[Row]:
    """The rows from line `top` on that are neither blank nor remarks. If `by_line`, no quote spans cells or lines."""
    rows = []
    if by_line or has_stray_quotes(lines[top:], delimiter):
        for line, text in enumerate(lines[top:], top):
            cells = [re.sub(QUOTED, lambda cell: cell[1].replace('""', '"'), cell) for cell in _pieces(text, delimiter)]
            rows.append(Row(line, line + 1, cells))
    else:
        tidied = [" ".join(line.split()) for line in lines[top:]] if delimiter == " " else lines[top:]
        reader, line = csv.reader(tidied, delimiter=delimiter, skipinitialspace=True), top
        try:
            for cells in reader:
                rows.append(Row(line, line := top + reader.line_num, list(map(str.strip, cells))))
        except csv.Error:  # With the wrong delimiter, a wide row is one field too long for the module.
            pass
    rows = [row for row in rows if any(row.cells) and not _is_remark(lines, row.line, top)]
    return rows or [Row(top, top + 1, [lines[top].strip()])]


def _is_remark(lines: list[str], line: int, top: int) -> bool:
    return bool(re.match(REMARK, lines[line]) or (line == top + 1 and re.match(RULE, lines[line])))


def _pieces(line: str, delimiter: str) -> list[str]:
    return line.split() if delimiter == " " else [cell.strip() for cell in line.split(delimiter)]


def choose_delimiter(
    lines: list[str], top: int, knows: Knows | None, may_be_prose: bool, among: str = DELIMITERS
) -> tuple[str, int]:
    """The delimiter that cuts the most rows into one same number of cells, and that number."""
    whole = [row.cells[0] for row in split(lines, top, ONE_COLUMN)]
    if knows and 2 * sum(knows(whole)) >= len(whole):
        return ONE_COLUMN, 1
    fits = {}
    for delimiter in among:
        if any(delimiter in line for line in lines[top:]):
            rows = [row.cells for row in split(lines, top, delimiter)]
            widths = Counter(len(cells) for cells in reversed(rows) if len(cells) > 1)
            for width, count in widths.most_common(1):
                headed = delimiter != " " and any(len(cells) == width and names_columns(cells) for cells in rows[:5])
                one_name = len(rows[0]) == 1 and names_columns(rows[0]) and rows[0][0].isalpha()
                if may_be_prose and _is_prose(whole, rows, delimiter, width):
                    continue
                if headed or (2 * count > len(rows) and not (one_name and delimiter in ", ")):
                    # On a tie, one that cuts through quoted cells loses.
                    cuts_quotes = delimiter != "\t" and any(cell.count('"') % 2 for cell in rows[-1][:-1])
                    fits[delimiter] = (count / len(rows) - 1e-6 * cuts_quotes, width)
    if not fits:
        return ONE_COLUMN, 1
    best = max(fits, key=lambda delimiter: fits[delimiter][0])
    if " " in fits and fits[" "][0] == fits[best][0] and fits[" "][1] > fits[best][1] and best in "\t,":
        # Spaces win the tie in "a b 1,5" and in "1 2<tab>5".
        last = whole[-1].split()
        if len(last) > 2 and all(NUMBER.fullmatch(cell) for cell in last if best == "\t" or "," in cell):
            best = " "
    return best, fits[best][1]


def _is_prose(lines: list[str], rows: list[list[str]], delimiter: str, width: int) -> bool:
    """Whether the delimiter is only the spaces or punctuation of sentences, which it cuts unevenly."""
    full = [place for place, cells in enumerate(rows) if len(cells) == width]
    if len(full) > 0.9 * (len(rows) - full[0]) and full[0] < TITLE_ROWS and len(full) > full[0]:
        return False
    if any(all(map(NUMBER.fullmatch, column)) for column in zip(*(rows[place] for place in full[-5:]), strict=True)):
        return False
    text = "\n".join(lines)
    return delimiter == " " or 2 * text.count(f"{delimiter} ") > text.count(delimiter)
