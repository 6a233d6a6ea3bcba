"""Tell whether a table's first row names its columns: by its words, or because it is the odd row out."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from propagule.graph.edges.columns import END_WORDS, TWIN_WORDS, are_pair
from propagule.tables.cells import GAPS, NUMBER
from propagule.tables.naming import KIND_WORDS, name_words

HEADER_WORDS = KIND_WORDS.union(
    *END_WORDS,
    {"id", "ids", "node", "nodes", "vertex", "name", "names", "alias", "symbol", "protein", "seed", "seeds", "set"},
    {"label", "labels", "class", "category", "type", "weight", "score", "time", "date", "text", "sample", "index"},
    {"barcode", "cell", "sentence", "message", "review", "comment", "description", "title", "question", "query"},
)
_PAIRS = {
    ("u", "v"), ("i", "j"), ("quelle", "ziel"), ("von", "nach"), ("von", "an"), ("absender", "empfänger"),
    ("origen", "destino"), ("origem", "destino"), ("origine", "destinazione"), ("bron", "doel"), ("van", "naar"),
}  # fmt: skip
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
RARE = 0.05  # A trait that fewer of a column's cells share marks a cell as foreign to it.
ENOUGH = 10  # Cells that it takes to show that a trait is rare, unless the trait is a plain one.
SENTENCE_WORDS = 5  # More than a column's name usually has.


def names_columns(row: Sequence[str]) -> bool:
    """Whether every cell is made of words that are usual in headers, with no number among them."""
    return any(row) and all(_has_header_word(cell) and not _has_digit(cell) for cell in row if cell)


def guess_header(first: Sequence[str], rest: Sequence[Sequence[str]], *, of_edges: bool = False) -> bool | None:
    """True or False where the rows give evidence, and None where they do not.

    A list `of_edges` often starts with nodes that are not seen again, so there it takes more to stand out.
    """
    # Ids and sentences may be made of the usual words too, as user_ann is.
    wordy = 2 * sum(any(map(_has_header_word, row[:2])) for row in rest[:20]) > len(rest[:20])
    wordy |= len(first) == 1 and len(first[0].split()) > 2
    if names_columns(first) and (not wordy or all(map(only_header_words, first))):
        return True
    columns = [[cell for cell in column if cell.lower() not in GAPS] for column in zip(*rest[:200], strict=False)]
    if not columns:
        return False if all(map(NUMBER.fullmatch, first)) else None
    # pandas numbers the columns of an array. Neither it nor R gives a name to the row labels.
    counts_up = len(first) > 1 and list(first) == [str(number) for number in range(len(first))]
    if counts_up and (len(first) > 4 or not any(re.fullmatch(r"-?\d+", cell) for cell in columns[0])):
        return True
    if not first[0] and all(first[1:]) and len({row[0] for row in rest} - {""}) == len(rest):
        return True

    ends = {cell for row in rest for cell in row[:2]}
    recurs = any(cell in ends for cell in first[:2] if cell)
    numeric = [place for place, column in enumerate(columns) if _share(NUMBER.fullmatch, column[:20]) > 0.8]
    if numeric := [place for place in numeric if first[place].lower() not in GAPS]:
        named = [place for place in numeric if not NUMBER.fullmatch(first[place])]
        if named and not all(map(NUMBER.fullmatch, first[:2])) and (named == numeric or named[-1] >= 2 or not recurs):
            return None if 2 * len(named) < len(numeric) and _is_typical(first[0], columns[0]) else True
        # Columns may be named by years or wavelengths, after one of ids.
        steps = [float(first[place]) for place in numeric if re.fullmatch(r"\d+\.?\d*", first[place])]
        in_order = len(steps) > 2 and steps in (sorted(set(steps)), sorted(set(steps), reverse=True))
        titled = only_header_words(first[0]) and (len(first) > 3 or not of_edges)
        return names_columns(first[:1]) and not recurs and (titled or (in_order and not wordy))
    return False if recurs and of_edges else _judge_text(first, columns, wordy, of_edges)


def _judge_text(first: Sequence[str], columns: list[list[str]], wordy: bool, of_edges: bool) -> bool | None:
    """The verdict on a table with no column of numbers."""
    stems = {_stem(cell) for column in columns[:2] for cell in column}
    pairs = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell and column]
    repeats = any(cell in column for cell, column in pairs)
    if not repeats and not any(_stem(cell) in stems for cell in first[:2]):  # Not user1 above user3.
        if tuple(cell.lower() for cell in first[:2]) in _PAIRS:
            return True
        if not wordy and any(_has_header_word(cell) and len(cell.split()) < 3 for cell in first):
            return True
        if len(first) > 1 and len(first[0]) > 2 and are_pair(first[0], first[1], TWIN_WORDS):
            return True
    typical = [_is_typical(cell, column) for cell, column in pairs]
    odd = [not usual and _is_odd(*pair, of_edges) for pair, usual in zip(pairs, typical, strict=True)]
    if of_edges:
        return False if any(typical) else all(odd[:2]) or None
    return None if sum(odd) == sum(typical) else sum(odd) > sum(typical)


def _is_typical(cell: str, column: list[str]) -> bool:
    """Whether a cell is like those below it, in a way that the name of a column would not be."""
    if cell in column:
        return True
    if _has_digit(cell) and _shape(cell) in map(_shape, column):
        stems = set(map(_stem, column))
        return _stem(cell) in stems or 2 * len(stems) > len(column)  # Not x1 above n1, n2 and n3.
    if len(cell) >= 10 and len(column) > 1 and all(len(other) == len(cell) for other in column):
        return True  # Barcodes, hashes and times.
    if len(_IDEOGRAPH.findall(cell)) >= 2 * SENTENCE_WORDS:  # These have no spaces between their words.
        return _share(_IDEOGRAPH.search, column) > 0.5
    if cell.endswith("?") and _share(lambda other: other.endswith("?"), column) < RARE:
        return False  # A survey's question may head its answers.
    if len(said := cell.lower().split()) < 3 or _share(lambda other: " " in other, column) < 0.5:
        return False
    return len(said) >= SENTENCE_WORDS or set(" ".join(column).lower().split()).issuperset(said)


def _is_odd(cell: str, column: list[str], of_edges: bool) -> bool:
    """Whether a cell differs from nearly all of those below it, in the way that a name would."""
    if not _has_digit(cell) and _share(_has_digit, column) > 1 - RARE:
        return True
    traits: list[Callable[[str], object]] = [str.isupper, str.islower, lambda text: " " in text]
    is_one_word = " " not in cell and len(column) >= ENOUGH
    if is_one_word and any(_share(trait, column, unlike=trait(cell)) > 1 - RARE for trait in traits):
        return True
    if of_edges or len(column) < 3:
        return False
    # The share of values that are seen once is the chance that a further row brings a new one.
    unseen = sum(count == 1 for count in Counter(column).values()) / len(column)
    return unseen < RARE or 2 * len(cell) < min(map(len, column))


def _shape(cell: str) -> str:
    """The same for AB-12 and XYZ-345."""
    return re.sub(r"\d+", "0", re.sub("[A-Z]+", "A", re.sub("[a-z]+", "a", cell)))


def _stem(cell: str) -> str:
    return re.sub(r"\d+", "", cell)


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def _has_header_word(cell: str) -> bool:
    return bool(HEADER_WORDS.intersection(name_words(cell)))


def only_header_words(cell: str) -> bool:
    """Whether a cell has no word that is unusual in a header."""
    return HEADER_WORDS.issuperset(name_words(cell))


def _share(trait: Callable[[str], object], cells: list[str], unlike: object = False) -> float:
    """The share of cells that have a trait, or in which it is `unlike` a given value."""
    return sum(bool(trait(cell)) != unlike for cell in cells) / max(len(cells), 1)
