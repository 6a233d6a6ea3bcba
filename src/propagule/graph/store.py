"""Open a saved graph: an uncompressed `.npz` of what `Graph.to_arrays` gives."""

import zipfile
from os import PathLike

import numpy as np

from propagule.errors import InputError
from propagule.graph.arrays import MARK
from propagule.graph.graph import Graph


def is_saved_graph(path: str | PathLike[str]) -> bool:
    """Whether `path` was written by `Graph.save`, of any release."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{MARK}.npy" in archive.namelist()


def load(path: str | PathLike[str]) -> Graph:
    """The graph in a file of any format so far."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return Graph.from_arrays(arrays)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"The saved graph {path} is damaged ({error}). Build it again from its source.") from error
