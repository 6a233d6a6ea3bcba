"""Turn a user's table into points between which plain Euclidean distance is the right one."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.errors import InputError
from propagule.ids import few
from propagule.tables.columns import distinct_words, has_telling_name, kind_of, level_counts, suspects
from propagule.tables.numbers import LEVEL_STEP, Scaling, fit_scaling, normalise_rows, sample_of
from propagule.tables.sparse import Bag, fit_bag, is_bag, measured_columns, one_hot_bag, tidy, unit_rows
from propagule.tables.table import Table, as_table
from propagule.tables.text import Text, fit_text

METRICS = ("auto", "euclidean", "cosine")
MOST_LEVELS = 100  # of one category; rarer ones sit together, a little way from all the others

_NUMERIC = ("number", "date", "day-first date")
_UNUSED = ("id", "label", "constant")

Points: TypeAlias = np.ndarray | sparse.csr_array


@dataclass(frozen=True)
class Category:
    """One column of categories, with an axis for each level. A gap is a level like any other."""

    position: int
    levels: list[str]

    def encode(self, column: pd.Series) -> np.ndarray:
        codes, words = distinct_words(column)
        axes = pd.Index(self.levels).get_indexer(words.astype(object))
        return (axes[codes, None] == np.arange(len(self.levels))) * np.float32(LEVEL_STEP)


Part = Scaling | Bag | Category | Text


@dataclass(frozen=True)
class Encoder:
    """What was learnt from one table, to encode it and later rows alike."""

    names: list[str] | None
    kinds: list[str]  # of each column; "bag" for those kept sparse
    parts: list[Part]
    metric: str
    summary: str

    def transform(self, table: Any) -> Points:
        """Encode new rows. Columns are matched by name if both tables have names, and otherwise by position."""
        return self._encode(self._align(as_table(table)))

    def _align(self, table: Table) -> Table:
        if self.names and table.names and self.names != table.names:
            found = {name: position for position, name in enumerate(table.names)}
            used = [name for name, kind in zip(self.names, self.kinds, strict=True) if kind not in _UNUSED]
            if missing := [name for name in used if name not in found]:
                raise InputError(f"The new rows lack columns that the first table had: {few(missing)}.")
            if len(set(used)) < len(used):
                raise InputError("Some columns share a name, so the new rows need the same columns in the same order.")
            order = [found.get(name, 0) for name in self.names]
            return Table(getattr(table.cells, "iloc", table.cells)[:, order], self.names)
        if table.cells.shape[1] != len(self.kinds):
            raise InputError(
                f"The new rows have {table.cells.shape[1]} columns, but the first table had {len(self.kinds)}."
            )
        return table

    def _encode(self, table: Table, numbers: np.ndarray | None = None) -> Points:
        cosine = self.metric == "cosine"
        blocks: list[Any] = []
        for part in self.parts:
            if isinstance(part, Scaling):
                values = _gather(table, self.kinds) if numbers is None else numbers
                if len(self.parts) == 1:
                    return part.apply(values, unit=cosine)
                blocks.append(part.apply(values))
            elif isinstance(part, Bag):
                blocks.append(part.encode(_gather_bag(table, self.kinds)))
            else:
                blocks.append(part.encode(table.column(part.position)))
        if any(map(sparse.issparse, blocks)):
            points = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
            return unit_rows(points) if cosine else points
        points = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
        if cosine:
            normalise_rows(points)
        return points


def _gather(table: Table, kinds: list[str]) -> np.ndarray:
    positions = [position for position, kind in enumerate(kinds) if kind in _NUMERIC]
    return table.numbers(positions, [kinds[position] for position in positions])


def _gather_bag(table: Table, kinds: list[str]) -> sparse.csr_array:
    positions = [position for position, kind in enumerate(kinds) if kind == "bag"]
    if sparse.issparse(table.cells):
        return tidy(table.cells if len(positions) == len(kinds) else table.cells[:, positions])
    return tidy(table.numbers(positions, ["number"] * len(positions)))


def _column_kinds(table: Table, metric: str) -> list[str]:
    rows, width = table.cells.shape
    kinds = ["number"] * width
    mixed = isinstance(table.cells, pd.DataFrame)
    if mixed:
        doubtful = np.ones(width, bool)
    elif sparse.issparse(table.cells) or (metric != "auto" and not table.names):
        return kinds
    else:
        doubtful = suspects(table.cells[sample_rows(rows, 200)].astype(np.float64))
        doubtful |= [has_telling_name(name) for name in table.names or [""]]
    for position in np.flatnonzero(doubtful).tolist():
        kind: str = kind_of(table.column(position), table.name(position))
        kinds[position] = "number" if kind == "constant" and not mixed else kind
    if "id" in kinds and not any(_varies(table, position, kind) for position, kind in enumerate(kinds)):
        # With nothing else to go on, 0, 1, 2, ... is a measurement after all, and names are short texts.
        for position, kind in enumerate(kinds):
            if kind == "id" and not has_telling_name(table.name(position)):
                kinds[position] = "number" if table.column(position).dtype.kind in "iuf" else "text"
    return kinds


def _varies(table: Table, position: int, kind: str) -> bool:
    return kind not in _UNUSED and (kind != "number" or table.column(position).nunique() > 1)


def _summarise(table: Table, kinds: list[str], parts: list[Part], metric: str) -> str:
    rescaled = any(isinstance(part, Scaling) and part.damped for part in parts)
    words = {"number": "numeric, rescaled" if rescaled else "numeric", "category": "categorical", "bag": "sparse"}
    counts = Counter(kind.removeprefix("day-first ") for kind in kinds if kind not in _UNUSED)
    used = "; ".join(f"{count:,} {words.get(kind, kind)}" for kind, count in counts.items())
    line = f"{table.cells.shape[0]:,} rows; columns: {used}; {metric} distance"
    for kind in _UNUSED:
        if names := [table.name(position) for position, found in enumerate(kinds) if found == kind]:
            line += f"; left out as {kind}: {few(names)}"
    return line


def _fit_words(table: Table, kinds: list[str]) -> list[Part]:
    """Fit the columns of categories and of text. Text without a single word is marked as constant."""
    parts: list[Part] = []
    for position, kind in enumerate(kinds):
        if kind == "category":
            levels = level_counts(table.column(position)).nlargest(MOST_LEVELS)
            parts.append(Category(position, levels.index.tolist()))
        elif kind == "text":
            if text := fit_text(table.column(position), position):
                parts.append(text)
            else:
                kinds[position] = "constant"
    return parts


def _fit_sparse(table: Table, kinds: list[str], metric: str) -> Bag:
    """Mark the numeric columns as a bag, but for any measurements among one-hot columns, and fit it."""
    positions = np.flatnonzero(np.array(kinds) == "number")
    kinds[:] = ["bag" if kind == "number" else kind for kind in kinds]
    values = _gather_bag(table, kinds)
    measured = measured_columns(values) if metric == "auto" else []
    for position in positions[measured]:
        kinds[position] = "number"
    return one_hot_bag(len(positions) - len(measured)) if measured else fit_bag(values, metric)


def fit_encoder(table: Any, metric: str = "auto") -> tuple[Encoder, Points]:
    """Learn how to encode a table, and encode it as float32 points: C-contiguous, or CSR if wide and mostly zeros.

    With the metric "euclidean" or "cosine", an array of numbers keeps its geometry up to one common factor.
    """
    if metric not in METRICS:
        raise InputError(f"Unknown metric {metric!r}. Choose one of {', '.join(METRICS)}.")
    source = as_table(table)
    if sparse.issparse(source.cells) and not is_bag(source.cells):
        source = Table(source.cells.toarray(), source.names)
    kinds = _column_kinds(source, metric)
    parts = _fit_words(source, kinds)
    used = set(kinds) - set(_UNUSED)
    if not used:
        names = [source.name(position) for position in range(len(kinds))]
        raise InputError(
            f"No column can serve as a feature: there are only ids, labels or constants in {few(names)}. "
            "Add columns that describe the rows."
        )

    numbers = None if sparse.issparse(source.cells) or used.isdisjoint(_NUMERIC) else _gather(source, kinds)
    if used == {"number"} and (numbers is None or (metric == "auto" and is_bag(numbers))):
        parts.append(_fit_sparse(source, kinds, metric))
        numbers = _gather(source, kinds) if "number" in kinds else None
    if numbers is None:
        chosen = "cosine" if len(parts) == 1 and not isinstance(parts[0], Category) else "euclidean"
    else:
        scaling, chosen = fit_scaling(sample_of(numbers), metric, alone=not parts and used == {"number"})
        parts.append(scaling)
    chosen = chosen if metric == "auto" else metric
    encoder = Encoder(source.names, kinds, parts, chosen, _summarise(source, kinds, parts, chosen))
    return encoder, encoder._encode(source, numbers)
