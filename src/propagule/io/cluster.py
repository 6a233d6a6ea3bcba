"""Reach a Dask cluster, and have it read a folder of Parquet parts."""

from collections.abc import Iterator, Mapping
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


def read_cluster_graph(paths: str | PathLike[str] | Mapping[str, str | PathLike[str]], **columns: Any) -> Graph:
    """The edges in a Parquet file, folder or URL that the workers can see, or in one for each named layer.

    The options are those of `Graph.from_edges`.
    """
    frames = {name: _read(path) for name, path in paths.items()} if isinstance(paths, Mapping) else _read(paths)
    return Graph.from_edges(frames, **columns)


def _read(path: str | PathLike[str]) -> Any:
    import dask.dataframe as dd

    try:
        return dd.read_parquet(path, dtype_backend="pyarrow")  # NumPy's types would round integers beside a gap.
    except ImportError as error:  # Each kind of URL has a package of its own.
        raise InputError(f"{path} cannot be opened: {error}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"A cluster reads edges from a folder of Parquet parts, and {path} is not one.") from error
