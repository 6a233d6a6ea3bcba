"""Bring arrays and columns to the types that pandas, Arrow, SciPy and Numba all accept, with the same values."""

from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import pyarrow as pa

Arrow: TypeAlias = pa.Array | pa.ChunkedArray


def usual_dtype(kind: Any) -> Any:
    """A NumPy type in this machine's byte order, and with 32 or 64 bits if it is a float. Any other type stays."""
    if not isinstance(kind, np.dtype):
        return kind
    if kind.kind == "f":
        return np.dtype(np.float32 if kind.itemsize <= 4 else np.float64)
    return kind.newbyteorder("=")


def is_text(column: Arrow) -> bool:
    """Whether the cells are strings."""
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def usual_column(column: Arrow) -> Arrow:
    """An Arrow column with string views and UUIDs as strings, and half floats as single ones."""
    kind = column.type
    if getattr(kind, "storage_type", kind) == pa.binary(16):
        cells = (UUID(bytes=cell) if isinstance(cell, bytes) else cell for cell in column.to_pylist())
        return pa.chunked_array([[cell and str(cell) for cell in cells]], pa.large_string())
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(kind.index_type, pa.large_string()))
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    return column.cast(pa.float32()) if pa.types.is_float16(kind) else column


def decoded(column: Arrow) -> Arrow:
    """As `usual_column`, and with the values of a dictionary in place of their codes."""
    column = usual_column(column)
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
