"""Turn a user's table into points between which plain Euclidean distance is the right one."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from propagule.errors import InputError
from propagule.graph.encoding_columns import Kind, distinct_words, has_telling_name, kind_of, suspects
from propagule.graph.encoding_numbers import FLAG_STEP, Scaling, fit_scaling, normalise_rows, sample_of, sample_rows
from propagule.graph.encoding_sparse import Bag, fit_bag, is_bag, measured_columns, tidy, unit_rows
from propagule.graph.encoding_table import Table, as_table
from propagule.graph.encoding_text import Text, fit_text

METRICS = ("auto", "euclidean", "cosine")
MOST_LEVELS = 100  # of one category; rarer ones sit together, a little way from all the others

_NUMERIC = ("number", "date", "day-first date")
_UNUSED = ("id", "label", "constant")

Points = np.ndarray | sparse.csr_array


@dataclass(frozen=True)
class Category:
    """One column of categories, with an axis for each level. A gap is a level like any other."""

    position: int
    levels: list[str]

    def encode(self, column: pd.Series) -> np.ndarray:
        codes, words = distinct_words(column)
        axes = pd.Index(self.levels).get_indexer(words.astype(object))
        return (axes[codes, None] == np.arange(len(self.levels))) * np.float32(FLAG_STEP / np.sqrt(2))


def _fit_category(column: pd.Series, position: int) -> Category:
    codes, words = distinct_words(column)
    counts = pd.Series(np.bincount(codes, minlength=len(words))).groupby(words).sum()
    return Category(position, counts[counts > 0].nlargest(MOST_LEVELS).index.tolist())


Part = Scaling | Bag | Category | Text
_PARTS = {part.__name__: part for part in (Scaling, Bag, Category, Text)}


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
                raise InputError(f"The new rows lack columns that the first table had: {_some(missing)}.")
            if len(set(used)) < len(used):
                raise InputError("Some columns share a name, so the new rows need the same columns in the same order.")
            order = [found.get(name, 0) for name in self.names]
            return Table(getattr(table.cells, "iloc", table.cells)[:, order], self.names)
        if table.cells.shape[1] != len(self.kinds):
            raise InputError(
                f"The new rows have {table.cells.shape[1]} columns, but the first table had {len(self.kinds)}."
            )
        return table

    def _encode(self, table: Table) -> Points:
        cosine = self.metric == "cosine"
        blocks: list[Any] = []
        for part in self.parts:
            if isinstance(part, Scaling):
                values = _gather(table, self.kinds, _NUMERIC)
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

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The encoder as named arrays that `numpy.savez` can store without pickle."""
        arrays, parts = {}, []
        for number, part in enumerate(self.parts):
            values = {field.name: getattr(part, field.name) for field in fields(part)}
            plain = {name: value for name, value in values.items() if not isinstance(value, np.ndarray)}
            arrays |= {f"{number}.{name}": value for name, value in values.items() if name not in plain}
            parts.append([type(part).__name__, plain])
        return arrays | {"description": np.frombuffer(json.dumps(vars(self) | {"parts": parts}).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Encoder":
        """The inverse of `to_arrays`."""
        description = json.loads(arrays["description"].tobytes())
        parts = []
        for number, (kind, plain) in enumerate(description["parts"]):
            names = [field.name for field in fields(_PARTS[kind]) if field.name not in plain]
            parts.append(_PARTS[kind](**plain, **{name: arrays[f"{number}.{name}"] for name in names}))
        return cls(**description | {"parts": parts})


def _gather(table: Table, kinds: list[str], wanted: tuple[str, ...]) -> np.ndarray:
    positions = [position for position, kind in enumerate(kinds) if kind in wanted]
    return table.numbers(positions, [kinds[position] for position in positions])


def _gather_bag(table: Table, kinds: list[str]) -> sparse.csr_array:
    if not sparse.issparse(table.cells):
        return tidy(_gather(table, ["number" if kind == "bag" else "" for kind in kinds], ("number",)))
    in_bag = np.array(kinds) == "bag"
    return tidy(table.cells if in_bag.all() else table.cells[:, in_bag])


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _column_kinds(table: Table, metric: str) -> list[str]:
    rows, width = table.cells.shape
    kinds: list[Kind] = ["number"] * width
    if isinstance(table.cells, pd.DataFrame):
        doubtful = np.ones(width, bool)
    elif sparse.issparse(table.cells) or (metric != "auto" and not table.names):
        doubtful = np.zeros(width, bool)
    else:
        doubtful = suspects(table.cells[sample_rows(rows, 200)].astype(np.float64))
        doubtful |= [has_telling_name(table.name(position)) for position in range(width)]
    for position in np.flatnonzero(doubtful).tolist():
        kinds[position] = kind_of(table.column(position), table.name(position))
    if all(kind in _UNUSED for kind in kinds):
        # With nothing else to go on, 0, 1, 2, ... is a measurement after all, and names are short texts.
        for position, kind in enumerate(kinds):
            if not has_telling_name(table.name(position)):
                numeric = table.column(position).dtype.kind in "biuf"
                kinds[position] = "number" if numeric else "text" if kind == "id" else kind
    return list(kinds)


def _summarise(table: Table, kinds: list[str], parts: list[Part], metric: str) -> str:
    rescaled = any(isinstance(part, Scaling) and part.damped for part in parts)
    words = {"number": "numeric, rescaled" if rescaled else "numeric", "category": "categorical", "bag": "sparse"}
    counts = Counter(kind.removeprefix("day-first ") for kind in kinds if kind not in _UNUSED)
    used = "; ".join(f"{count:,} {words.get(kind, kind)}" for kind, count in counts.items())
    line = f"{table.cells.shape[0]:,} rows; columns: {used}; {metric} distance"
    for kind in _UNUSED:
        if names := [table.name(position) for position, found in enumerate(kinds) if found == kind]:
            line += f"; left out as {kind}: {_some(names)}"
    return line


def fit_encoder(table: Any, metric: str = "auto") -> tuple[Encoder, Points]:
    """Learn how to encode a table, and encode it as float32 points: C-contiguous, or CSR if wide and mostly zeros.

    With the metric "euclidean" or "cosine", a table of numbers keeps its geometry up to one common factor.
    """
    if metric not in METRICS:
        raise InputError(f"Unknown metric {metric!r}. Choose one of {', '.join(METRICS)}.")
    source = as_table(table)
    if sparse.issparse(source.cells) and not is_bag(source.cells):
        source = Table(source.cells.toarray(), source.names)
    kinds = _column_kinds(source, metric)
    parts: list[Part] = []
    for position, kind in enumerate(kinds):
        if kind == "category":
            parts.append(_fit_category(source.column(position), position))
        elif kind == "text":
            if text := fit_text(source.column(position), position):
                parts.append(text)
            else:
                kinds[position] = "constant"
    chosen = "cosine" if set(kinds) - set(_UNUSED) == {"text"} and len(parts) == 1 else "euclidean"

    only_numbers = set(kinds) <= {"number", *_UNUSED} and "number" in kinds
    if sparse.issparse(source.cells) or (
        only_numbers and metric == "auto" and is_bag(_gather(source, kinds, _NUMERIC))
    ):
        positions = np.flatnonzero(np.array(kinds) == "number")
        kinds = ["bag" if kind == "number" else kind for kind in kinds]
        values = _gather_bag(source, kinds)
        measured = measured_columns(values) if metric == "auto" else positions[:0]
        bag = fit_bag(values, metric, measured)
        parts.append(Bag(np.delete(bag.weights, measured), bag.damped))
        for position in positions[measured]:
            kinds[position] = "number"
        chosen = "euclidean" if len(measured) else "cosine"
    if set(kinds) & set(_NUMERIC):
        alone = not parts and (only_numbers or metric == "auto")
        scaling, chosen = fit_scaling(sample_of(_gather(source, kinds, _NUMERIC)), metric, alone)
        parts.append(scaling)
    if not parts:
        names = [source.name(position) for position in range(len(kinds))]
        raise InputError(
            f"No column can serve as a feature: {_some(names)} hold only ids, labels or one value. "
            "Add columns that describe the rows."
        )
    chosen = chosen if metric == "auto" else metric
    encoder = Encoder(source.names, kinds, parts, chosen, _summarise(source, kinds, parts, chosen))
    return encoder, encoder._encode(source)
