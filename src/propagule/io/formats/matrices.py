"""Read matrices: NumPy's and SciPy's files, Matrix Market, and AnnData."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from propagule.dtypes import usual_dtype
from propagule.errors import InputError
from propagule.graph.adjacency import MOST_NODES
from propagule.ids import few
from propagule.io.formats.table import Columns
from propagule.io.opening import extension, parsing, read_bytes
from propagule.tables.annotated import cell_values

MATRICES = {".npy", ".npz", ".mtx"}


def read_matrix(path: Path) -> Any:
    """A dense or sparse matrix of numbers. Pickles are never loaded."""
    if extension(path) == ".mtx":
        from scipy.io import mmread

        with parsing("Matrix Market", OverflowError):
            data = read_bytes(path)
            # Network Repository writes the banner with one per cent sign.
            matrix = mmread(io.BytesIO(b"%" + data if data.startswith(b"%MatrixMarket") else data))
    else:
        with parsing("a NumPy or SciPy file of numbers", NotImplementedError):
            matrix = _read_numpy(path)
    if matrix.dtype.kind not in "biuf" or not matrix.ndim or not matrix.shape[0]:
        raise InputError(f"It holds an array of {matrix.dtype} with the shape {matrix.shape}, not rows of numbers.")
    if matrix.shape[0] > MOST_NODES:
        raise InputError(f"It declares {matrix.shape[0]:,} rows, and the limit is {MOST_NODES:,}.")
    matrix = matrix.astype(usual_dtype(matrix.dtype), copy=False)
    return matrix if matrix.ndim == 2 else matrix.reshape(matrix.shape[0], -1)


def _read_numpy(path: Path) -> Any:
    def source() -> Path | io.BytesIO:
        return path if path.suffix.lower() in MATRICES else io.BytesIO(read_bytes(path))

    content = np.load(source(), allow_pickle=False)
    if isinstance(content, np.ndarray):
        return content
    with content:
        if "format" in content:
            matrix = sparse.load_npz(source())
            getattr(matrix, "check_format", lambda: None)()  # SciPy's routines trust the indices.
            return matrix
        arrays = {name: content[name] for name in (["X"] if "X" in content else content)}
    matrices = [array for array in arrays.values() if array.ndim > 1 or len(arrays) == 1]
    if len(matrices) != 1:
        raise InputError(f"It holds the arrays {few(arrays)}. Save the one that you mean alone, or call it X.")
    return matrices[0]


@dataclass(frozen=True)
class AnnDataFile:
    """The parts of an AnnData file that are of use here."""

    ids: pd.Index
    columns: Columns
    neighbours: Any
    values: Any
    origin: str  # Where the values were.


def read_anndata(path: Path, embedding: str | None = None, *, with_values: bool = False) -> AnnDataFile:
    """Read a `.h5ad` file. The values are those that `cell_values` finds under the name `embedding`."""
    try:
        import anndata
    except ImportError as error:
        raise InputError("Reading .h5ad needs one more package. Run: pip install anndata") from error
    with parsing("an AnnData file", TypeError):
        data = anndata.read_h5ad(path, backed="r")  # X stays on disk unless it is wanted.
        try:
            values, origin = cell_values(data, embedding) if with_values else (None, "")
        finally:
            data.file.close()
    columns: Columns = {name: pa.chunked_array([pa.array(column)]) for name, column in data.obs.items()}
    return AnnDataFile(data.obs_names, columns, data.obsp.get("connectivities"), values, origin)
