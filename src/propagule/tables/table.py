"""Bring whatever a user calls a table into one of three forms: a numeric array, a CSR matrix or a pandas frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from propagule.errors import InputError
from propagule.tables.columns import read_numbers


@dataclass(frozen=True)
class Table:
    """Cells, and the names of the columns if they have any. `cells` is a frame only if some are not plain numbers."""

    cells: Any
    names: list[str] | None

    def name(self, position: int) -> str:
        return self.names[position] if self.names else f"column {position}"

    def column(self, position: int) -> pd.Series:
        if isinstance(self.cells, pd.DataFrame):
            return self.cells.iloc[:, position]
        return pd.Series(self.numbers([position], ["number"])[:, 0], dtype=np.float64)

    def numbers(self, positions: list[int], kinds: list[str]) -> np.ndarray:
        """These columns as an array, which is the user's own if nothing needs to change."""
        if isinstance(self.cells, pd.DataFrame) or set(kinds) != {"number"}:
            values = np.empty((self.cells.shape[0], len(positions)), order="F")
            for target, position, kind in zip(values.T, positions, kinds, strict=True):
                target[:] = read_numbers(self.column(position), kind)
            return values
        chosen = self.cells if len(positions) == self.cells.shape[1] else self.cells[:, positions]
        return chosen.toarray() if sparse.issparse(chosen) else chosen


def _spread_vectors(frame: pd.DataFrame) -> pd.DataFrame:
    """Give each entry its own column where a column holds a vector in each cell, as stored embeddings do."""
    pieces: dict[int, pd.DataFrame] = {}
    for position in np.flatnonzero([dtype.kind == "O" for dtype in frame.dtypes]).tolist():
        column = frame.iloc[:, position]
        present = column.notna().to_numpy()
        first = column.iloc[present.argmax()]
        if isinstance(first, list | tuple | np.ndarray) and len(first) and np.asarray(first).dtype.kind in "fiu":
            try:
                vectors = np.stack(column[present].tolist())
            except ValueError:
                raise InputError(
                    f"The lists in column {column.name!r} differ in length. Pad them, or drop the column."
                ) from None
            spread = pd.DataFrame(vectors, index=np.flatnonzero(present)).reindex(range(len(frame)))
            pieces[position] = spread.add_prefix(f"{column.name} ").set_axis(frame.index)
    if not pieces:
        return frame
    return pd.concat([pieces.get(at, frame.iloc[:, [at]]) for at in range(frame.shape[1])], axis=1)


def _from_frame(frame: pd.DataFrame) -> Table:
    if any(dtype.kind == "O" for dtype in frame.dtypes):
        frame = _spread_vectors(frame).infer_objects()
    names = None if frame.columns.equals(pd.RangeIndex(frame.shape[1])) else [str(name) for name in frame.columns]
    dtypes = set(frame.dtypes)
    if any(dtype.kind == "c" for dtype in dtypes):
        raise InputError("Complex data not supported. Give the real and imaginary parts as separate columns.")
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return Table(sparse.csr_array(frame.sparse.to_coo()), names)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return Table(frame.to_numpy(np.result_type(*dtypes)), names)
    return Table(frame, names)


def as_table(table: Any) -> Table:
    """Accept arrays, nested lists, sparse matrices, and pandas, Polars or Arrow tables. A vector is one column."""
    if hasattr(table, "collect"):
        table = table.collect()
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    if np.ma.isMaskedArray(table):
        table = np.ma.filled(table.astype(np.float64), np.nan)
    try:
        if isinstance(table, pd.Series | dict) or getattr(getattr(table, "dtype", None), "names", None):
            table = pd.DataFrame(table)
        elif isinstance(table, list | tuple) and len(table) and isinstance(table[0], str | dict):
            table = pd.DataFrame(list(table))
        elif not isinstance(table, pd.DataFrame) and not sparse.issparse(table):
            table = np.asarray(table)
    except ValueError as error:
        raise InputError(f"The features are not a table with rows of equal length: {error}") from None
    if table.ndim == 1:
        table = table.reshape(-1, 1)
    if table.ndim != 2:
        remedy = "Flatten each item with reshape(len(table), -1)." if table.ndim else "Pass an array or a data frame."
        raise InputError(f"The features must have rows and columns, but have {table.ndim} dimensions. {remedy}")
    if 0 in table.shape:
        raise InputError(f"The features are empty: {table.shape[0]} rows and {table.shape[1]} columns.")
    if sparse.issparse(table):
        if table.dtype.kind != "c":
            return Table(sparse.csr_array(table), None)
        table = table.tocsr()[:1].toarray()
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        return Table(table, None)
    return _from_frame(pd.DataFrame(table))
