"""Reach a Dask cluster, and have it read a folder of Parquet parts."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from propagule.errors import InputError
from propagule.graph.graph import Graph

# Seconds to wait for a scheduler to answer.
PATIENCE = 4


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Send the cluster work inside this context to the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask. In propagule's folder, run: pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed, such as "
            "tcp://HOST:8786."
        ) from error
    with client:
        yield


def read_cluster_graph(path: str | PathLike[str], **columns: Any) -> Graph:
    """The edges in a Parquet file or folder that the workers can see. The options are those of `Graph.from_edges`."""
    import dask.dataframe as dd

    try:
        frame = dd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"A cluster reads edges from a folder of Parquet parts, and {path} is not one.") from error
    return Graph.from_edges(frame, **columns)
