"""Write a table as an Excel workbook, in which no text is ever a formula."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from propagule.dtypes import is_text
from propagule.errors import InputError

# The most that Excel holds.
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_575, 16_384, 32_767, 15
# The format spells as _x001B_ what XML cannot hold, and so also an underscore that would begin such a code.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(table: pa.Table, file: BinaryIO, choices: Mapping[str, Sequence[object]]) -> None:
    """Write one sheet. Each column named in `choices` offers those values in a drop-down, and accepts others too."""
    _check_size(table)
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"
    for place, name in enumerate(table.column_names, 1):
        letter = get_column_letter(place)
        longest = max(len(str(value)) for value in [name, *table.column(place - 1)[:100].to_pylist()])
        sheet.column_dimensions[letter].width = min(max(longest + 2, 20 * (name in choices)), 60)
        if len(offered := choices.get(name, ())):
            # A list written into the rule itself could hold neither commas nor more than 255 characters.
            hidden = book.create_sheet(f"Choices{place}")
            hidden.sheet_state = "hidden"
            for value in offered:
                hidden.append([_cell(hidden, str(value))])
            rule = DataValidation("list", f"{hidden.title}!$A$1:$A${len(offered)}", allow_blank=True)
            rule.add(f"{letter}2:{letter}{len(table) + 1}")
            sheet.data_validations.append(rule)
    sheet.append([_cell(sheet, name) for name in table.column_names])
    to_type_in = [name in choices for name in table.column_names]
    for batch in table.to_batches(1 << 12):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            sheet.append([_cell(sheet, *pair) for pair in zip(row, to_type_in, strict=True)])
    book.save(file)


def _check_size(table: pa.Table) -> None:
    texts = [column for column in table.columns if is_text(column)]
    longest = max((pc.max(pc.utf8_length(column)).as_py() or 0 for column in texts), default=0)
    for count, most, what in (
        (len(table), EXCEL_ROWS, "rows"),
        (table.num_columns, EXCEL_COLUMNS, "columns"),
        (longest, EXCEL_CHARACTERS, "characters in a cell"),
    ):
        if count > most:
            raise InputError(f"Excel holds {most:,} {what}, and the result has {count:,}. Write .csv or .parquet.")


def _cell(sheet: Any, value: Any, to_type_in: bool = False) -> Any:
    """A number or a date where Excel holds it exactly. Anything else is text, and stays text when it is edited."""
    if isinstance(value, float):
        is_exact = math.isfinite(value)
    elif isinstance(value, datetime):
        is_exact = value.tzinfo is None
    else:
        is_exact = value is None or (isinstance(value, int) and abs(value) < 10**EXCEL_DIGITS)
    if is_exact and not to_type_in:
        return value
    cell = WriteOnlyCell(sheet)
    if value is not None:
        cell.value = _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
        cell.data_type = "s"
    cell.number_format = "@"
    return cell
