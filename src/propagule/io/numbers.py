"""Read numbers as people and spreadsheets write them."""

import re
from collections.abc import Hashable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.ids import tidy

GAPS = frozenset({"", "na", "n/a", "nan", "null", "none", "?", "-", ".", "#n/a", "<na>"})
NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?")

# A number with its optional currency sign and unit, such as "$1,200" or "39.1 mm".
_QUANTITY = r"^(?P<sign>[-+]?)(?P<money>\p{Sc}?) ?(?P<digits>[\d.,]+(?:[eE][-+]?\d+)?) ?(?P<unit>[\pL\p{Sc}%°]{0,4})$"


def _spelt_with(decimal: str) -> str:
    """The pattern of an unsigned number with this decimal mark, and the other mark between thousands."""
    point, group = re.escape(decimal), re.escape("," if decimal == "." else ".")
    return rf"^(([1-9]\d{{0,2}}({group}\d{{3}})+|\d+)({point}\d*)?|{point}\d+)([eE][-+]?\d+)?$"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that some cells prove, and none disprove. "1,200" alone proves nothing."""
    numbers = [cell.lstrip("+-") for cell in cells if ("," in cell or "." in cell) and NUMBER.fullmatch(cell)]
    possible = [mark for mark in ".," if all(map(re.compile(_spelt_with(mark)).match, numbers))]
    return possible[0] if len(possible) == 1 else None


def _plain_numbers(column: pa.ChunkedArray, mark: str | None) -> pa.ChunkedArray | None:
    """The quick way, for a column with nothing but digits and the expected decimal mark."""
    if mark == ",":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".")
    try:
        column[:100].cast(pa.float64())  # A failing cast is slow, and does not stop at the first failure.
        return column.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def to_numbers(column: pa.ChunkedArray, name: Hashable, mark: str | None) -> tuple[pa.ChunkedArray, pa.Array | None]:
    """A column of text as float64, and a mask of the cells that hold neither a number nor a gap, if there can be any.

    Those cells become null. The column's own cells decide its decimal mark, and then `mark`, which is the file's.
    """
    if (numbers := _plain_numbers(column, mark)) is not None:
        return numbers, None
    text = tidy(column, "NFKC").cast(pa.string())
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(sorted(GAPS))), None, text)
    if (numbers := _plain_numbers(pa.chunked_array([text]), mark)) is not None:
        return numbers, None
    joined = pc.replace_substring_regex(pc.replace_substring(text, "−", "-"), r"[ '’](\d{3})\b", r"\1")
    sign, currency, digits, unit = pc.extract_regex(joined, _QUANTITY).flatten()
    units = pc.binary_join_element_wise(currency, unit, "")
    if pc.count_distinct(units).as_py() > 1:  # Different units cannot be compared.
        digits = pc.if_else(pc.equal(units, ""), digits, None)

    valid = {decimal: pc.match_substring_regex(digits, _spelt_with(decimal)).fill_null(False) for decimal in ".,"}
    if valid["."].true_count != valid[","].true_count:
        mark = max(valid, key=lambda decimal: valid[decimal].true_count)
    elif mark is None and len(unclear := digits.filter(pc.and_(valid["."], pc.match_substring(digits, ",")))):
        raise InputError(
            f"In column {name!r}, the comma in {unclear[0].as_py()!r} may mark decimals or thousands. "
            "Save the numbers with decimal points and no thousands marks."
        )
    mark = mark or "."
    digits = pc.replace_substring(pc.if_else(valid[mark], digits, None), "," if mark == "." else ".", "")
    numbers = pc.binary_join_element_wise(sign, pc.replace_substring(digits, ",", "."), "").cast(pa.float64())
    return pa.chunked_array([numbers]), pc.and_(text.is_valid(), numbers.is_null())
