"""The features of a graph's nodes, encoded."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from propagule.neighbours.compact import compact_space
from propagule.neighbours.nearest import Neighbours
from propagule.neighbours.projection import Projection
from propagule.neighbours.space import Space
from propagule.tables.encoder import Encoded, Encoder, fit_encoder
from propagule.tables.leaks import drop_columns, find_leaks
from propagule.tables.roles import GIVEN
from propagule.tables.schema import Schema
from propagule.tables.stored import pack, unpack

_PROJECTION = "axes", "centre", "variances"


class Block(NamedTuple):
    """The `axes` of the points that come from one column, or from a group of numeric columns.

    `kind` is "number", "category", "text", "sparse", or "embedding" for many numbers that share a unit.
    """

    kind: str
    name: Hashable
    axes: slice


class Link(NamedTuple):
    """A column of shared identifiers. Row i holds `values[codes[i]]`, and a gap has the code -1."""

    name: Hashable
    codes: np.ndarray
    values: pa.Array


class Features:
    """Encoded rows, seen in two spaces: `full` for the papers' methods and `compact` for the defaults.

    `gaps` marks the missing cells, with a column for each of the table's. A table that has only `links` has points
    with no columns. A saved graph of format 1 has nothing but points, and no `encoder`.
    """

    def __init__(self, encoder: Encoder | None, rows: Any) -> None:
        if not isinstance(rows, Encoded):
            rows = Encoded(rows, sparse.csr_array((rows.shape[0], 0), dtype=bool), [])
        self.encoder, self.encoded = encoder, rows
        self.points, self.gaps, self.size = rows.points, rows.gaps, rows.points.shape[0]
        self.full = Space(self.points)

    @classmethod
    def from_table(cls, table: Any, metric: str = "auto", **options: Any) -> "Features":
        """Encode a table. The options are `schema`, `links`, `text_model` and `embedding`."""
        return cls(*fit_encoder(table, metric, **options))

    @cached_property
    def compact(self) -> Space:
        return compact_space(self.full)

    @property
    def schema(self) -> Schema | None:
        """What each column of the table was taken for."""
        return self.encoder.schema if self.encoder else None

    @cached_property
    def links(self) -> list[Link]:
        """The link columns."""
        if self.encoder is None:
            return []
        names, pairs = self.encoder.schema.names, zip(self.encoder.links, self.encoded.links, strict=True)
        return [Link(names[link.columns[0]], codes, link.values) for link, codes in pairs]

    @property
    def guessed_links(self) -> set[str]:
        """The names of the link layers that were recognised, and not named by the user."""
        return {str(link.name) for link in self.links if self.schema and self.schema[link.name].reason != GIVEN}

    @cached_property
    def blocks(self) -> list[Block]:
        """The columns of the points, in groups by their source."""
        if self.encoder is None:
            kind = "sparse" if sparse.issparse(self.points) else "number"
            return [Block(kind, "features", slice(0, self.points.shape[1]))]
        parts, names = self.encoder.parts, self.encoder.schema.names
        titles = [
            f"{len(part.columns):,} columns" if len(part.columns) > 1 else names[part.columns[0]] for part in parts
        ]
        return list(map(Block, [part.kind for part in parts], titles, self.encoder.axes))

    @cached_property
    def origins(self) -> list[Hashable]:
        """For each column of the points, the name of the table's column, or else of the block, that it comes from."""
        if self.encoder is None:
            return list(range(self.points.shape[1]))
        names, origins = self.encoder.schema.names, []
        for part, block in zip(self.encoder.parts, self.blocks, strict=True):
            one_each = len(part.columns) == part.width
            origins += [names[place] for place in part.columns.tolist()] if one_each else [block.name] * part.width
        return origins + ["empty row"] * (self.points.shape[1] - len(origins))

    @cached_property
    def gap_columns(self) -> np.ndarray:
        """The positions, in the schema, of the columns of numbers and dates that have gaps."""
        measured = self.schema.positions("number", "date") if self.schema else []
        return np.intersect1d(self.gaps.indices, measured).astype(int)

    @cached_property
    def blank(self) -> np.ndarray:
        """Which rows have a gap in every column that is encoded."""
        columns = sum(len(part.columns) for part in self.encoder.parts) if self.encoder else 0
        return np.diff(self.gaps.indptr) >= (columns or np.inf)

    def gap_flags(self, rows: Encoded | None = None) -> np.ndarray:
        """0 or 1 for each of the `gap_columns`, in these rows or in new ones. In the points a gap is the median."""
        return (rows or self.encoded).gaps[:, self.gap_columns].toarray().astype(np.float32)

    def encode(self, table: Any) -> Encoded:
        """Encode new rows as these were."""
        assert self.encoder is not None
        return self.encoder.encode(table)

    def leaks(
        self, rows: np.ndarray, codes: np.ndarray | None = None, classes: Sequence[Any] | None = None
    ) -> dict[Hashable, str]:
        """The columns that give the labels away, each with the reason. Row `rows[i]` has the label `classes[codes[i]]`.

        For seeds and numbers, give the rows alone.
        """
        return find_leaks(self.encoder, self.encoded, rows, codes, classes) if self.encoder else {}

    def without(self, leaks: Mapping[Hashable, str]) -> "Features":
        """These features without the columns that `leaks` found."""
        return Features(*drop_columns(self.encoder, self.encoded, leaks)) if leaks and self.encoder else self

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Everything but the neighbours, as plain arrays whose names start with points, gaps, link or encoder."""
        arrays = _matrix_arrays("points", self.points) | _matrix_arrays("gaps", self.gaps)
        arrays |= {f"link_{number}": codes for number, codes in enumerate(self.encoded.links)}
        return arrays | (pack(self.encoder) if self.encoder else {})

    def neighbour_arrays(self) -> dict[str, np.ndarray]:
        """The neighbours in both spaces, and the compact space itself. Any search that has not run yet runs now."""
        arrays = {} if self.compact.points is self.points else {"compact_points": self.compact.points}
        if isinstance(projection := self.compact.place, Projection):
            arrays |= {f"compact_{name}": getattr(projection, name) for name in _PROJECTION}
        for name, space in ("full", self.full), ("compact", self.compact):
            arrays[f"{name}_rows"], arrays[f"{name}_distances"] = space.neighbours
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Features":
        """The features that gave `arrays`, with any neighbours. Damage raises KeyError, TypeError or ValueError."""
        features = cls._from_rows(arrays)
        if "full_rows" in arrays:
            place = Projection(*(arrays[f"compact_{at}"] for at in _PROJECTION)) if "compact_axes" in arrays else None
            features.compact = Space(arrays.get("compact_points", features.points), place)
            for name, space in ("full", features.full), ("compact", features.compact):
                rows, distances = arrays[f"{name}_rows"], arrays[f"{name}_distances"]
                if not features.size == space.points.shape[0] == len(rows) or rows.shape != distances.shape:
                    raise ValueError("its features do not fit its nodes")
                if rows.size and not 0 <= rows.min() <= rows.max() < features.size:  # The kernels trust them.
                    raise ValueError("it names a node that it does not hold")
                space.neighbours = Neighbours(rows.astype(np.int32, copy=False), distances)
        return features

    @classmethod
    def _from_rows(cls, arrays: Mapping[str, np.ndarray]) -> "Features":
        points = _matrix(arrays, "points")
        if "encoder" not in arrays:
            return cls(None, points)
        encoder = unpack(arrays)
        links = [arrays[f"link_{number}"] for number in range(len(encoder.links))]
        for link, codes in zip(encoder.links, links, strict=True):
            if codes.shape != points.shape[:1] or codes.min() < -1 or codes.max() >= len(link.values):
                raise ValueError("its links do not fit its rows")
        return cls(encoder, Encoded(points, _matrix(arrays, "gaps"), links))


def _matrix_arrays(name: str, matrix: Any) -> dict[str, np.ndarray]:
    if not sparse.issparse(matrix):
        return {name: matrix}
    return {f"{name}_{part}": np.asarray(getattr(matrix, part)) for part in ("data", "indices", "indptr", "shape")}


def _matrix(arrays: Mapping[str, np.ndarray], name: str) -> Any:
    if name in arrays:
        return arrays[name]
    parts = tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = sparse.csr_array(parts, shape=tuple(arrays[f"{name}_shape"]))
    matrix.check_format()
    return matrix
