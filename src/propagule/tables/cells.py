"""Read the cells of a column as numbers or as distinct values, however people and spreadsheets write them."""

import re
import zlib
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from propagule.dtypes import decoded
from propagule.errors import InputError
from propagule.ids import fold, tidy

GAPS = frozenset({"", "na", "n/a", "nan", "nat", "null", "none", "?", "-", "--", ".", "#n/a", "<na>", "\\n"})
NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][-+]?\d+)?")
# These may be the name of a class or a level, but they are no number, date or identifier.
NO_VALUE = pa.array(sorted(GAPS | {"missing", "unknown"}))

# A number with its optional currency and unit, such as "-$1,200", "39.1 mm" or the accountant's "(1,200.00)".
_QUANTITY = (
    r"^(?P<sign>[-+(]?)(?P<money>(?:[a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|jpy)?) ?(?P<inner>[-+(]?)"
    r"(?P<digits>[\d.,]+(?:e[-+]?\d+)?)(?P<after>[-)]?) ?(?P<unit>(?:[\pL\p{Sc}%°][\pL/]{0,7}|[ck]?m[23])?)\)?$"
)
_ENTRY = r"(-?\d+\.?\d*([eE][-+]?\d+)?|nan)"
_VECTOR = rf"^\[\s*{_ENTRY}([,\s]+{_ENTRY})+\s*\]$"


def _spelt_with(decimal: str) -> str:
    """The pattern of an unsigned number with this decimal mark, and the other mark between thousands or lakhs."""
    point, group = re.escape(decimal), re.escape("," if decimal == "." else ".")
    grouped = rf"[1-9]\d{{0,2}}({group}\d{{3}})+" + r"|[1-9]\d?(,\d\d)+,\d{3}" * (decimal == ".")
    return rf"^(({grouped}|\d+)({point}\d*)?|{point}\d+)([eE][-+]?\d+)?$"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that some cells prove, and none disprove. "1,200" alone proves nothing."""
    numbers = [cell.lstrip("+-") for cell in cells if ("," in cell or "." in cell) and NUMBER.fullmatch(cell)]
    possible = [mark for mark in ".," if all(map(re.compile(_spelt_with(mark)).match, numbers))]
    return possible[0] if len(possible) == 1 else None


class Parsed(NamedTuple):
    """A column as float64, with nulls for its gaps and for the cells that `failed`, if any can have."""

    numbers: pa.ChunkedArray
    failed: pa.Array | None
    mark: str | None  # The decimal mark. None if it is unclear and matters, and then points were taken for it.


def plain_numbers(column: pa.ChunkedArray, mark: str | None) -> pa.ChunkedArray | None:
    """The quick way, for a column with nothing but digits and the expected decimal mark."""
    if mark != ".":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".") if mark else column
    try:
        column[:100].cast(pa.float64())  # A failing cast is slow, and does not stop at the first failure.
        return column.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _uniform_numbers(text: pa.Array, mark: str | None) -> pa.ChunkedArray | None:
    """The next quickest way, for cells that all have the first one's currency or unit, and the expected marks."""
    first = re.fullmatch(r"([$€£¥]?)-?[\d.,]+( ?(?:[%€]|[a-z]{1,3})|)", "".join(text.drop_null()[:1].to_pylist()))
    if first and mark:
        before, after = first.groups()
        pattern = f"^{re.escape(before)}-?{_spelt_with(mark)[1:-1]}{after}$"
        if pc.all(pc.match_substring_regex(text, pattern)).as_py():
            digits = pc.utf8_slice_codeunits(text, len(before), -len(after) or None)
            text = pc.replace_substring(digits, "," if mark == "." else ".", "")
    return plain_numbers(pa.chunked_array([text]), mark)


def parse_numbers(column: pa.ChunkedArray, mark: str | None) -> Parsed:
    """Read a column of text. Its own cells decide its decimal mark, and failing that `mark`, which is the file's."""
    if (numbers := plain_numbers(column, mark)) is not None:
        return Parsed(numbers, None, mark or ".")
    text = pc.utf8_lower(tidy(column, "NFKC").cast(pa.string()))
    text = pc.if_else(pc.is_in(text, NO_VALUE), None, text)
    if (numbers := _uniform_numbers(text, mark)) is not None:
        return Parsed(numbers, None, mark or ".")
    text = pc.if_else(pc.equal(text, "true"), "1", pc.if_else(pc.equal(text, "false"), "0", text))
    if not pc.match_substring_regex(text, r"\d|^-?inf$").true_count:  # The patterns below take long to compile.
        return Parsed(pa.chunked_array([pa.nulls(len(text), pa.float64())]), text.is_valid(), mark or ".")
    joined = pc.replace_substring_regex(pc.replace_substring(text, "−", "-"), r"[ '’](\d{3})\b", r"\1")
    sign, currency, inner, digits, after, unit = pc.extract_regex(joined, _QUANTITY).flatten()
    units = pc.binary_join_element_wise(currency, unit, "")
    if pc.count_distinct(units.filter(pc.not_equal(units, ""))).as_py() > 1:  # Different units cannot be compared.
        digits = pc.if_else(pc.equal(units, ""), digits, None)

    valid = {decimal: pc.match_substring_regex(digits, _spelt_with(decimal)).fill_null(False) for decimal in ".,"}
    if valid["."].true_count != valid[","].true_count:
        mark = max(valid, key=lambda decimal: valid[decimal].true_count)
    elif mark is None and not pc.any(pc.match_substring_regex(digits.filter(valid["."]), "[.,]")).as_py():
        mark = "."
    digits = pc.replace_substring(pc.if_else(valid[mark or "."], digits, None), "." if mark == "," else ",", "")
    sizes = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    negative = pc.match_substring_regex(pc.binary_join_element_wise(sign, inner, after, ""), "[-(]")
    numbers = pc.if_else(negative, pc.negate(sizes), sizes)
    numbers = pc.if_else(pc.is_in(text, pa.array(["inf", "-inf"])), np.inf, numbers)
    return Parsed(pa.chunked_array([numbers]), pc.and_(text.is_valid(), numbers.is_null()), mark)


def parse_vectors(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text such as "[0.1, -2.5]", which is how a column of embeddings is saved as CSV, as lists of numbers.

    Other text stays as it is, and so do lists of whole numbers or of many lengths, which are rather sets of things.
    """
    if any(cell and cell[0] != "[" for cell in column[:10].to_pylist()):  # This spares nearly every column the test.
        return column
    if not pc.all(pc.match_substring_regex(column, rf"^$|{_VECTOR}"), min_count=0).as_py():
        return column
    cells = pc.utf8_trim(pc.replace_substring(column, ",", " "), "[] \t\r\n")
    lists = pc.ascii_split_whitespace(pc.if_else(pc.equal(cells, ""), None, cells))
    if (
        pc.count_distinct(pc.list_value_length(lists)).as_py() != 1
        or not pc.any(pc.match_substring(cells, ".")).as_py()
    ):
        return column
    return lists.cast(pa.large_list(pa.float64()))


def unclear_mark(column: pa.ChunkedArray, name: Hashable) -> InputError:
    """The error for a column of numbers whose decimal mark nothing shows."""
    cell = column.filter(pc.match_substring_regex(column, r"\d[.,]\d"))[0].as_py()
    return InputError(
        f"In column {name!r}, the {'comma' if ',' in cell else 'point'} in {cell!r} may mark decimals or thousands. "
        "Save the numbers with no thousands marks, and with a number of decimals other than three."
    )


def to_numbers(column: pa.ChunkedArray, name: Hashable, mark: str | None) -> tuple[pa.ChunkedArray, pa.Array | None]:
    """A column of text as float64, and a mask of the cells that hold neither a number nor a gap, if there can be any.

    Those cells become null. With no `mark`, numbers that could have either decimal mark are refused.
    """
    parsed = parse_numbers(column, mark)
    if parsed.mark is None:
        raise unclear_mark(column, name)
    return parsed.numbers, parsed.failed


class Factorized(NamedTuple):
    """Cell i holds `values[codes[i]]`. The values are distinct, trimmed and in lower case, and a null is empty text."""

    codes: np.ndarray
    values: pa.Array
    spellings: pa.Array  # Each value as one of its cells has it.
    distinct: int  # How many different cells there are, to the letter.

    @property
    def counts(self) -> np.ndarray:
        """How many cells hold each value."""
        return np.bincount(self.codes, minlength=len(self.values))

    @property
    def filled(self) -> np.ndarray:
        """Which values are no mark of a missing value."""
        return ~pc.is_in(self.values, NO_VALUE).to_numpy(zero_copy_only=False)


def factorize(column: pa.ChunkedArray) -> Factorized:
    """Any column as codes into its distinct values. A final full stop, or ".0" on an integer, is ignored."""
    encoded = decoded(column).combine_chunks()
    if pa.types.is_floating(encoded.type):
        encoded = pc.if_else(pc.is_nan(encoded), None, encoded)
        if pc.all(pc.and_(pc.equal(pc.floor(encoded), encoded), pc.less(pc.abs(encoded), 2.0**63))).as_py():
            encoded = encoded.cast(pa.int64(), safe=False)
    encoded = encoded.dictionary_encode(null_encoding="encode")
    spellings = tidy(encoded.dictionary.cast(pa.large_string())).fill_null("")
    is_ascii = pc.all(pc.string_is_ascii(spellings)).as_py()
    folded = pc.ascii_lower(spellings) if is_ascii else fold(spellings).fill_null("")
    if pc.any(pc.or_(pc.ends_with(folded, ".0"), pc.ends_with(folded, "."))).as_py():
        folded = pc.replace_substring_regex(folded, r"^(-?\d+)\.0$|(\pL)\.$", r"\1\2")
    if folded.equals(encoded.dictionary.cast(pa.large_string())):
        return Factorized(encoded.indices.to_numpy(), folded, spellings, len(folded))
    merged = folded.dictionary_encode()
    places = merged.indices.to_numpy()
    chosen = np.empty(len(merged.dictionary), np.int64)
    chosen[places[::-1]] = np.arange(len(places))[::-1]
    return Factorized(places[encoded.indices.to_numpy()], merged.dictionary, spellings.take(chosen), len(folded))


def sample_values(values: pa.Array, count: int) -> pa.Array:
    """At most `count` distinct texts, sorted. They are chosen by their hashes, so that their order does not matter."""
    if len(values) > count:
        hashes = np.fromiter(map(zlib.crc32, values.cast(pa.large_binary()).to_numpy(zero_copy_only=False)), np.uint32)
        values = values.filter(hashes <= np.partition(hashes, count)[count])
    return values.sort()[:count]


def words_per_cell(words: pa.Array) -> float:
    """The mean number of words with letters in them. In scripts with no spaces, two characters count as one word."""
    unspaced = pc.count_substring_regex(words, r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}]")
    counts = pc.add(pc.count_substring_regex(words, r"\pL\S*"), pc.divide(unspaced, 2.0))
    return float(pc.mean(counts).as_py() or 0)
