"""Bring whatever a user calls a table into one of three forms: a numeric array, a CSR matrix or Arrow columns."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.dtypes import decoded, is_text, usual_column, usual_dtype
from propagule.engine.threads import parallel_map
from propagule.errors import InputError
from propagule.tables.annotated import CellMatrix, cell_values, is_annotated
from propagule.tables.cells import Factorized, factorize, parse_vectors
from propagule.tables.dates import to_seconds
from propagule.tables.schema import NUMBERS, Schema


@dataclass(frozen=True, eq=False)
class Table:
    """The `cells` of a table, as a matrix or a list of Arrow columns, and its `schema`.

    Until it is `typed`, the schema holds only the names. From then on no column of numbers is text any more.
    """

    cells: Any
    schema: Schema
    typed: bool = False
    from_anndata: bool = False  # Whether it is a measured matrix of an AnnData.
    _gathered: dict[bytes, np.ndarray] = field(default_factory=dict, init=False)
    _factorized: dict[int, Factorized] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.cells[0]) if isinstance(self.cells, list) else self.cells.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.schema.names)

    def column(self, position: int) -> pa.ChunkedArray:
        """One column, with nulls for gaps."""
        if isinstance(self.cells, list):
            return self.cells[position]
        values = self.cells[:, [position]]
        return _to_arrow((values.toarray() if sparse.issparse(values) else values)[:, 0])

    def factorized(self, position: int) -> Factorized:
        """One column as codes into its distinct values, worked out once for fitting and encoding."""
        if position not in self._factorized:
            self._factorized[position] = factorize(self.column(position))
        return self._factorized[position]

    def numbers(self, positions: Sequence[int] | np.ndarray) -> Any:
        """Columns of numbers or dates as a matrix with NaN for gaps. It is the user's own where it can be."""
        columns = [self.schema.columns[position] for position in positions]
        if not isinstance(self.cells, list) and all(column.role != "date" for column in columns):
            whole = np.array_equal(positions, np.arange(self.shape[1]))
            return self.cells if whole else self.cells[:, positions]
        if columns[0].length:
            return _vectors(self.column(positions[0]), self.schema.names[positions[0]], columns[0].length)
        if (key := np.asarray(positions).tobytes()) in self._gathered:
            return self._gathered.pop(key)  # Once to fit and once to encode, after which the memory is free.
        values = self._gathered[key] = np.empty((len(self), len(positions)), order="F")

        def gather(at: int) -> None:
            column, cells = columns[at], self.column(positions[at])
            timed = column.role == "date" or pa.types.is_temporal(cells.type)
            values[:, at] = to_seconds(cells, column.day_first, column.century) if timed else to_floats(cells)

        parallel_map(gather, range(len(columns)))
        return values

    def take(self, rows: np.ndarray) -> "Table":
        """These rows. The row -1 is all gaps."""
        absent = rows < 0
        if isinstance(self.cells, list):
            indices = pa.array(rows, mask=absent)
            return replace(self, cells=[column.take(indices) for column in self.cells])
        cells = self.cells[rows]
        if absent.any():
            if sparse.issparse(cells):
                cells = sparse.csr_array(cells.multiply(~absent[:, None]))
            else:
                cells = cells.astype(np.result_type(cells.dtype, np.float32), copy=False)
                cells[absent] = np.nan
        return replace(self, cells=cells)

    def without(self, reasons: Mapping[Hashable, str]) -> "Table":
        """The same with some columns unused, each for its reason."""
        return replace(self, schema=self.schema.without(reasons))


def to_floats(column: pa.ChunkedArray) -> np.ndarray:
    """A column of any numeric type as float64, with NaN for gaps."""
    return column.cast(pa.float64(), safe=False).to_numpy()


def holds_vectors(column: pa.ChunkedArray) -> bool:
    """Whether each cell is a list of numbers, as stored embeddings are."""
    kind = column.type
    listed = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return bool(listed and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)))


def _vectors(column: pa.ChunkedArray, name: Hashable, length: int) -> np.ndarray:
    if column.null_count == len(column):
        return np.full((len(column), length), np.nan, np.float32)
    if not holds_vectors(column) or not pc.all(pc.equal(pc.list_value_length(column), length)).as_py():
        raise InputError(f"The lists in column {name!r} differ in length. Pad them, or drop the column.")
    values = pc.list_flatten(column).to_numpy().reshape(-1, length)
    if not column.null_count:
        return values
    padded = np.full((len(column), length), np.nan, np.result_type(values.dtype, np.float32))
    padded[column.is_valid().to_numpy()] = values
    return padded


def _to_arrow(values: Any) -> pa.ChunkedArray:
    """One column in a type that the readers of cells know: numbers, times, vectors, text, or a dictionary of these."""
    if isinstance(getattr(values, "dtype", None), pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if isinstance(getattr(values, "dtype", None), pd.SparseDtype | np.dtype) and values.dtype.kind in "biuf":
        values = _native(np.asarray(values))
    try:
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        # Numbers and text together, objects of any class, or text with half of an emoji.
        texts = pd.Series(values, dtype=object).map(lambda cell: str(cell).encode(errors="replace"), na_action="ignore")
        column = pa.array(texts, pa.string(), from_pandas=True)
    column = usual_column(pa.chunked_array([column]) if isinstance(column, pa.Array) else column)
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _to_arrow(decoded(column)).dictionary_encode()
    if pa.types.is_boolean(kind):
        return column.cast(pa.int8())
    if pa.types.is_null(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.large_string())
    if is_text(column):
        return parse_vectors(column)
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_temporal(kind)
    if numeric or holds_vectors(column):
        return column
    cells = [
        cell.hex() if isinstance(cell, bytes) else None if cell is None else str(cell) for cell in column.to_pylist()
    ]
    return pa.chunked_array([cells], pa.large_string())


def _native(values: np.ndarray) -> np.ndarray:
    return values.astype(usual_dtype(values.dtype), copy=False)


def _table(cells: Any, names: Iterable[Hashable]) -> Table:
    """Names become text or integers, which JSON can hold, and a repeated one gains its position."""
    if not isinstance(names, range):
        plain = [int(name) if isinstance(name, int | np.integer) else str(name) for name in names]
        seen: Counter[Hashable] = Counter()
        names = []
        for place, name in enumerate(plain):
            names.append(f"{name}.{place + 1}" if seen[name] else name)
            seen[name] += 1
        names = range(len(names)) if names == list(range(len(names))) else names
    table = Table(cells, Schema(names, [NUMBERS] * len(names)))
    if not len(names) or not len(table):
        raise InputError(f"The features are empty: {len(table) if names else 0} rows and {len(names)} columns.")
    return table


def _from_frame(frame: pd.DataFrame) -> Table:
    dtypes = set(frame.dtypes)
    if any(dtype.kind == "c" for dtype in dtypes):
        raise InputError("Complex data not supported. Give the real and imaginary parts as separate columns.")
    if dtypes and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return _table(sparse.csr_array(frame.sparse.to_coo()), frame.columns)
    # One array cannot hold long integers, such as card numbers, exactly beside floats.
    if dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        whole = frame.select_dtypes([np.int64, np.uint64]).to_numpy()
        if len(dtypes) == 1 or not whole.size or max(int(whole.max()), -int(whole.min())) < 2**53:
            return _table(_native(frame.to_numpy(np.result_type(*dtypes))), frame.columns)
    return _table([_to_arrow(column) for _, column in frame.items()], frame.columns)


def as_table(table: Any, embedding: str | None = None) -> Table:
    """Accept arrays, nested lists, sparse matrices, AnnData, and pandas, Polars or Arrow tables or columns.

    A vector is one column. `embedding` chooses among the matrices of an AnnData.
    """
    if is_annotated(table):
        table = cell_values(table, embedding)[0]
    elif embedding is not None:
        raise InputError("Only an AnnData has embeddings and layers to choose from. Leave out `embedding`.")
    if isinstance(table, CellMatrix):
        return replace(as_table(table.matrix), from_anndata=True)
    if isinstance(table, Table):
        return table
    if hasattr(table, "collect"):
        table = table.collect()
    if hasattr(table, "to_arrow") and not isinstance(table, pd.DataFrame | pd.Series):
        table = table.to_arrow()
    if isinstance(table, pa.Array | pa.ChunkedArray):
        table = {0: table}
    if isinstance(table, pa.Table | pa.RecordBatch):
        return _table([_to_arrow(column) for column in table.columns], table.column_names)
    if isinstance(table, dict) and all(isinstance(column, pa.Array | pa.ChunkedArray) for column in table.values()):
        return _table([_to_arrow(column) for column in table.values()], table)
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
    if sparse.issparse(table):
        if table.dtype.kind != "c":
            return _table(sparse.csr_array(table), range(table.shape[1]))
        table = table.tocsr()[:1].toarray()
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        return _table(_native(table), range(table.shape[1]))
    return _from_frame(pd.DataFrame(table))
