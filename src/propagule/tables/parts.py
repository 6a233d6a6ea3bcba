"""The parts of an encoder. Each turns some `columns` of a table, given by position, into `width` axes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.errors import InputError
from propagule.tables.cells import Factorized, factorize, sample_values, words_per_cell
from propagule.tables.counts import Counts
from propagule.tables.scaling import LEVEL_STEP, InfiniteValueError, Scaling
from propagule.tables.sentences import SentenceModel
from propagule.tables.sparse import Bag, canonical
from propagule.tables.table import Table
from propagule.tables.text import SAMPLE_TEXTS, Grams, fit_grams

MOST_LEVELS = 100  # of one category; rarer ones sit together, a little way from all the others

# The rows and the columns of the cells that are missing.
Gaps = tuple[np.ndarray, np.ndarray]


@contextmanager
def naming_columns(table: Table, columns: np.ndarray) -> Iterator[None]:
    """Turn an infinite value in the matrix of these columns into an error that says where it is."""
    try:
        yield
    except InfiniteValueError as error:
        row, column = error.args
        raise InputError(
            f"Row {row} of the features (counting from 0) holds an infinite value in column "
            f"{table.schema.names[columns[column % len(columns)]]!r}. "
            "Replace it with a number, or with NaN or an empty cell to mark a gap."
        ) from None


@dataclass(frozen=True, eq=False)
class Numbers:
    """Columns of numbers and dates, or one of vectors. Their `kind` is "number", "embedding" or "sparse"."""

    columns: np.ndarray
    kind: str
    scaling: Scaling | Bag | Counts

    @property
    def width(self) -> int:
        return self.scaling.width

    def encode(self, table: Table) -> tuple[Any, Gaps]:
        values = table.numbers(self.columns)
        with naming_columns(table, self.columns):
            if not isinstance(self.scaling, Scaling):
                return self.scaling.apply(canonical(values)), (self.columns[:0], self.columns[:0])
            points, gaps = self.scaling.apply(values.toarray() if sparse.issparse(values) else values)
        rows, axes = np.divmod(gaps, self.width)
        return points, (rows, self.columns[axes % len(self.columns)])


@dataclass(frozen=True, eq=False)
class Category:
    """One column of categories, with an axis for each level. A gap is a level like any other."""

    columns: np.ndarray
    levels: list[str]
    kind: ClassVar[str] = "category"

    @classmethod
    def fit(cls, table: Table, position: int) -> "Category":
        cells = table.factorized(position)
        order = pc.sort_indices(cells.values).to_numpy()  # So that ties do not depend on the order of the rows.
        commonest = order[np.argsort(-cells.counts[order], kind="stable")[:MOST_LEVELS]]
        return cls(np.array([position]), cells.values.take(commonest).to_pylist())

    @property
    def width(self) -> int:
        return len(self.levels)

    def encode(self, table: Table) -> tuple[np.ndarray, Gaps]:
        cells = table.factorized(self.columns[0])
        axes = _places(cells.values, pa.array(self.levels, pa.large_string()))
        points = np.eye(self.width + 1, self.width, dtype=np.float32) * np.float32(LEVEL_STEP)  # The last has no level.
        return points[axes[cells.codes]], _gaps(cells, self.columns)


@dataclass(frozen=True, eq=False)
class Text:
    """One column of free text, as vectors of length `weight`."""

    columns: np.ndarray
    model: Grams | SentenceModel
    weight: float
    kind: ClassVar[str] = "text"

    @classmethod
    def fit(cls, table: Table, position: int, pretrained: SentenceModel | None) -> "Text | None":
        """Without a `pretrained` model, one is learnt from the column. None if the column has no words."""
        cells = table.factorized(position)
        texts = sample_values(cells.values.filter(cells.filled), SAMPLE_TEXTS)
        if (model := pretrained or fit_grams(texts)) is None:
            return None
        # A name of three words counts as one column. A message outweighs the few columns that usually come with it.
        return cls(np.array([position]), model, float(np.clip(words_per_cell(texts) / 3, 1, 6)))

    @property
    def width(self) -> int:
        return self.model.width

    def encode(self, table: Table) -> tuple[np.ndarray, Gaps]:
        cells = table.factorized(self.columns[0])
        points = self.model.embed(pc.if_else(cells.filled, cells.spellings, ""))
        points *= self.weight
        # Codes count up from the first row, so with no repeats the values are in the order of the rows.
        return points if len(points) == len(table) else points[cells.codes], _gaps(cells, self.columns)


Part = Numbers | Category | Text


@dataclass(frozen=True, eq=False)
class Identifiers:
    """One link column. It has no axes, but a code for each of its `values`."""

    columns: np.ndarray
    values: pa.Array

    @classmethod
    def fit(cls, table: Table, position: int) -> tuple["Identifiers", np.ndarray]:
        """Also gives the code of each row."""
        cells = table.factorized(position)
        filled = cells.filled
        codes = np.where(filled, np.cumsum(filled, dtype=np.int32) - 1, -1)
        return cls(np.array([position]), cells.spellings.filter(filled)), codes[cells.codes]

    def encode(self, table: Table) -> np.ndarray:
        """Each row's code, which is -1 for a gap and for a value that the first table did not hold."""
        cells, known = table.factorized(self.columns[0]), factorize(pa.chunked_array([self.values]))
        return _places(cells.values, known.values.take(known.codes))[cells.codes]


def _places(words: pa.Array, among: pa.Array) -> np.ndarray:
    return pc.index_in(words, among).fill_null(-1).to_numpy()


def _gaps(cells: Factorized, columns: np.ndarray) -> Gaps:
    rows = np.flatnonzero(~cells.filled[cells.codes])
    return rows, columns.repeat(len(rows))
