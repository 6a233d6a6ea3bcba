"""Tell whether a table's first row names its columns."""

import re
from collections.abc import Sequence

from propagule.graph.edge_columns import END_WORDS, KIND_WORDS, TWIN_WORDS, are_pair, words
from propagule.io.numbers import GAPS, NUMBER

HEADER_WORDS = KIND_WORDS.union(
    *END_WORDS,
    {"id", "ids", "node", "nodes", "vertex", "name", "names", "alias", "symbol", "protein", "seed", "seeds", "set"},
    {"label", "labels", "class", "category", "type", "weight", "score", "time", "date", "text", "sample", "index"},
)
_SHORT_PAIRS = (["u", "v"], ["i", "j"])


def names_columns(row: Sequence[str]) -> bool:
    """Whether every cell is made of words that are usual in headers, with no number among them."""
    return any(row) and all(_has_header_word(cell) and not re.search(r"\d", cell) for cell in row if cell)


def guess_header(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool | None:
    """True or False where the rows give evidence, and None where they do not."""
    # Ids may be made of such words too, as user_ann is.
    wordy = 2 * sum(any(map(_has_header_word, row[:2])) for row in rest[:20]) > len(rest[:20])
    if names_columns(first) and (not wordy or all(HEADER_WORDS.issuperset(words(cell)) for cell in first)):
        return True
    columns = [[cell for cell in column if cell.lower() not in GAPS] for column in zip(*rest[:200], strict=False)]
    if not columns:
        return False if all(map(NUMBER.fullmatch, first)) else None
    ends = {cell for row in rest for cell in row[:2]}
    recurs = any(cell in ends for cell in first[:2] if cell)
    # pandas numbers the columns of an array, and gives no name to the row labels.
    if len(first) > 4 and list(first) == [str(number) for number in range(len(first))]:
        return True
    if not first[0] and all(first[1:]) and len({row[0] for row in rest} - {""}) == len(rest):
        return True

    numeric = [place for place, column in enumerate(columns) if _mostly(NUMBER, column[:20])]
    numeric = [place for place in numeric if first[place].lower() not in GAPS]
    named = [place for place in numeric if not NUMBER.fullmatch(first[place])]
    if named and not all(map(NUMBER.fullmatch, first[:2])) and (named == numeric or named[-1] >= 2 or not recurs):
        return True
    if numeric:  # Columns may be named by years or wavelengths, after one of ids.
        return names_columns(first[:1]) and not recurs and len(first) > 3
    if recurs or any(cell in column for cell, column in zip(first, columns, strict=True)):
        return False
    return True if _unlike_body(first, columns, ends, wordy) else None


def _unlike_body(first: Sequence[str], columns: list[list[str]], ends: set[str], wordy: bool) -> bool:
    """Whether a row of text that does not recur has the marks of a header."""
    stems = {re.sub(r"\d+", "", cell) for cell in ends}
    if any(re.sub(r"\d+", "", cell) in stems for cell in first[:2]):
        return False  # Such as user1,user2 above user3,user4.
    if (any(map(_has_header_word, first)) and not wordy) or list(first[:2]) in _SHORT_PAIRS:
        return True
    if len(first) > 1 and len(first[0]) > 2 and are_pair(first[0], first[1], TWIN_WORDS):
        return True
    digit = re.compile(r".*\d.*")
    return all(_mostly(digit, column) and not digit.match(cell) for cell, column in zip(first, columns, strict=True))


def _has_header_word(cell: str) -> bool:
    return bool(HEADER_WORDS.intersection(words(cell)))


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return sum(1 for cell in cells if pattern.fullmatch(cell)) > 0.8 * len(cells)
