"""Turn a spreadsheet into delimited text, so that its titles and header are found as they are in text."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from propagule.errors import InputError
from propagule.graph.edges.columns import SAMPLE_ROWS
from propagule.ids import few
from propagule.io.delimited.splitting import TITLE_ROWS
from propagule.io.opening import check_unpacked, parsing, read_bytes
from propagule.progress import advise
from propagule.tables.cells import decimal_mark

SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MOST_CELLS = 100_000_000  # From the first cell with content to the last, with the empty ones between.

Rows = list[list[Any]]


def file_mark(cells: list[str], *, semicolons: bool = False) -> str | None:
    """The decimal mark of a file with these cells, or None if a number such as 1,200 or 1.200 could be read two ways.

    Files with `semicolons` come from where the comma is the decimal mark. Elsewhere a point is one, by default.
    """
    has_commas = any(re.fullmatch(r"\W?\d{1,3},\d{3}\D{0,5}", cell) for cell in cells if "," in cell)
    return decimal_mark(cells) or (None if semicolons or has_commas else ".")


def read_sheet(path: Path) -> tuple[bytes, int, str | None]:
    """The first visible sheet that holds more than notes, as text with tabs, and its width and decimal mark."""
    from python_calamine import CalamineError

    with parsing("a spreadsheet", CalamineError):
        data = read_bytes(path)
        sheets = _streamed(data) if _has_far_cells(data) else _loaded(data)
        filled = {name: rows for name, cells in sheets if (rows := _trimmed(cells))}
    name = min(filled, key=lambda name: _are_notes(filled[name]), default="")
    rows = filled.pop(name, [])
    if filled:
        advise(f"{path.name}: Only the sheet {name!r} is read, not {few(filled)}. To use another, save it alone.")
    width = max(map(len, rows), default=0)
    if width * len(rows) > MOST_CELLS:
        raise InputError(
            f"Its content spans {len(rows):,} rows and {width:,} columns, and the limit is {MOST_CELLS:,} cells. "
            "Delete any stray cell far from the table, or save it as CSV."
        )
    mark = file_mark([cell for row in rows[:SAMPLE_ROWS] for cell in row[:100] if isinstance(cell, str)])
    text = io.StringIO()
    full = ([_spelt(cell, mark) for cell in row] + [""] * (width - len(row)) for row in rows)
    csv.writer(text, delimiter="\t").writerows(full)
    return text.getvalue().encode(), width, mark


def _are_notes(rows: Rows) -> bool:
    """Whether a sheet is only a few lines of sentences, as a cover is."""
    is_short = len(rows) <= TITLE_ROWS and max(map(len, rows)) == 1
    return is_short and all(len(str(row[0]).split()) > 2 for row in rows if row)


def _spelt(cell: Any, mark: str | None) -> Any:
    """A typed number as text that can be read one way only, whatever `mark` the cells of text use."""
    if not isinstance(cell, float):
        return cell
    if cell.is_integer():
        return int(cell)
    return f"{cell}0" if mark != "." and re.fullmatch(r"-?\d{1,3}\.\d{3}", str(cell)) else cell


def _trimmed(cells: Iterator[Any]) -> Rows:
    """Rows without the empty cells at their ends, and without the empty rows after the last."""
    rows: Rows = []
    for row in map(list, cells):
        while row and (row[-1] is None or (isinstance(row[-1], str) and not row[-1].strip())):
            row.pop()
        rows.append(row)
    while rows and not rows[-1]:
        rows.pop()
    margin = 0
    while rows and all(row[margin] in (None, "") for row in rows if row):
        margin += 1
    return [row[margin:] for row in rows] if margin else rows


def _loaded(data: bytes) -> Iterator[tuple[str, Iterator[Any]]]:
    """Through Calamine, which is quick but holds every cell up to the farthest."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            yield about.name, sheet.iter_rows() if sheet.height else iter([])


def _streamed(data: bytes) -> Iterator[tuple[str, Iterator[Any]]]:
    """Through openpyxl, which is slow but spends next to nothing on empty rows."""
    from openpyxl import load_workbook

    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()
            yield sheet.title, sheet.iter_rows(values_only=True)


def _has_far_cells(data: bytes) -> bool:
    """Whether a sheet of an .xlsx file spans far more cells than it holds."""
    if not zipfile.is_zipfile(packed := io.BytesIO(data)):
        return False
    with zipfile.ZipFile(packed) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), len(data))
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]*\.xml", name):
                xml = archive.read(name)
                last = re.match(rb'<c r="[A-Z]+(\d+)', xml[max(xml.rfind(b'<c r="'), 0) :])
                far_columns = set(re.findall(rb'<c r="([A-Z]{2,3})\d', xml))
                width = max((_column_number(letters) for letters in far_columns), default=26)
                if last and int(last[1]) * width > 1_000_000 + 30 * xml.count(b"<c "):
                    return True
    return False


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
