"""Read Parquet: one file, or a folder of parts, with the columns that only its metadata or its folders' names hold."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import dataset

from propagule.dtypes import usual_column
from propagule.engine.threads import thread_count
from propagule.errors import InputError
from propagule.io.delimited.splitting import check_columns
from propagule.io.opening import parsing

_CATEGORY = pa.dictionary(pa.int32(), pa.string())


class Parquet:
    """The `names` of a data set's columns, with a categorical one for each level of folders called key=value."""

    def __init__(self, path: Path) -> None:
        with parsing("Parquet", pa.ArrowException):
            parts = dataset.dataset(path, format="parquet")
            if not parts.files:
                raise InputError("It is a folder with no Parquet parts in it.")
            folders = Path(parts.files[0]).relative_to(path).parent.parts if path.is_dir() else ()
            found = [name.partition("=")[0] for name in folders if "=" in name]
            keys = [key for key in found if key not in parts.schema.names]
            if keys:  # As text, or the folder id=007 would hold the id 7.
                keyed = dataset.HivePartitioning.discover(schema=pa.schema([(key, _CATEGORY) for key in keys]))
                parts = dataset.dataset(path, format="parquet", partitioning=keyed)
            check_columns(len(parts.schema))
            self._parts, self._ranges = parts, _range_index(parts)
        # An index that pandas saved comes first, as it does in text, under the name that it would have there.
        index = [name for name in _index_of(parts.schema) if isinstance(name, str)]
        self._stored: dict[Hashable, str] = {
            re.sub(r"^__index_level_(\d+)__$", r"Unnamed: \1", name): name for name in [*index, *parts.schema.names]
        }
        self.names = list({**self._ranges, **self._stored})

    def read(self, names: Sequence[Hashable], rows: int | None = None) -> dict[Hashable, pa.ChunkedArray]:
        """The named columns: all their rows, or only the first."""
        stored = [self._stored[name] for name in names if name in self._stored]
        with parsing("Parquet", pa.ArrowException):
            scanner = self._parts.scanner(columns=stored, use_threads=thread_count() > 1)
            table = scanner.to_table() if rows is None else scanner.head(rows)
        return {
            name: usual_column(table[self._stored[name]]) if name in self._stored else self._ranges[name][:rows]
            for name in names
        }


def _index_of(schema: pa.Schema) -> list:
    return (schema.pandas_metadata or {}).get("index_columns", [])


def _range_index(parts: dataset.Dataset) -> dict[Hashable, pa.ChunkedArray]:
    """An evenly spaced index, of which pandas stores only the ends, unless it merely counts each part's rows."""
    if not any(isinstance(index, dict) for index in _index_of(parts.schema)):
        return {}
    ranges, name = [], None
    for part in parts.get_fragments():
        index = next(iter(_index_of(part.physical_schema)), None)
        if not isinstance(index, dict):
            return {}
        ranges.append(range(index["start"], index["stop"], index["step"]))
        name = index["name"]
        if len(ranges[-1]) != part.count_rows():  # Another program has kept the metadata and changed the rows.
            return {}
    if name is None and all(numbers == range(len(numbers)) for numbers in ranges):
        return {}
    column = pa.chunked_array([np.arange(numbers.start, numbers.stop, numbers.step) for numbers in ranges])
    return {"Unnamed: 0" if name is None else str(name): column}
