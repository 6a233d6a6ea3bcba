"""Open a saved graph: an uncompressed `.npz` of the arrays that `arrays.py` describes."""

import zipfile
from os import PathLike

import numpy as np

from propagule.errors import InputError
from propagule.graph.arrays import MARK, VERSION, read_ids, read_layers, read_table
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
            if (version := int(arrays[MARK])) > VERSION:
                raise InputError(f"This is a saved graph of format {version}, from a later release. Upgrade propagule.")
            nodes = read_ids(arrays)
            graph = Graph.assemble(nodes, read_layers(arrays, len(nodes)), sides=arrays.get("sides"))
            return graph.with_encoded(read_table(arrays, len(nodes)))
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"The saved graph {path} is damaged ({error}). Build it again from its source.") from error
