"""Bring columns of ids to a type in which every id is exact."""

from collections.abc import Hashable, Sequence
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from propagule.dtypes import decoded
from propagule.errors import InputError
from propagule.ids import TEXT, as_index, as_text


def joined_ids(lists: Sequence[pd.Index]) -> pd.Index:
    """Lists of ids end to end, in one type that keeps every id exact."""
    types = {ids.dtype for ids in lists}
    if len(types) > 1 and all(kind.kind in "iuf" for kind in types):
        lists = _one_kind_of_number(lists)
    elif len(types) > 1 and TEXT in types and np.dtype(object) not in types:  # One list was read as numbers.
        lists = [as_index(as_text(ids)) for ids in lists]
    return lists[0].append(list(lists[1:]))


def _one_kind_of_number(lists: Sequence[pd.Index]) -> list[pd.Index]:
    """Left to pandas, signed with unsigned integers, or either with floats, become floats and lose digits."""
    present = [ids for ids in lists if ids.notna().any()]
    lowest, highest = (
        min((int(ids.min()) for ids in present), default=0),
        max((int(ids.max()) for ids in present), default=0),
    )
    if any(ids.dtype.kind == "f" for ids in lists):
        return [ids.astype(float) if max(-lowest, highest) < 2**53 else as_index(as_text(ids)) for ids in lists]
    kind = "Int64" if highest < 2**63 else "UInt64" if lowest >= 0 else "object"
    return [ids.astype(kind if any(ids.hasnans for ids in lists) else kind.lower()) for ids in lists]


def as_ids(column: pd.Series) -> pd.Index:
    """A column as text, as integers that may have gaps, or as it is."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        kinds = as_ids(column.cat.categories.to_series())
        return pd.Index(
            pd.array(kinds.to_numpy() if kinds.dtype.kind in "iu" else kinds).take(
                column.cat.codes.to_numpy(), allow_fill=True
            )
        )
    if isinstance(column.dtype, pd.ArrowDtype):
        values = decoded(pa.array(column.array))
        if pa.types.is_integer(values.type) and values.null_count:
            wide = values.cast(pa.uint64() if pa.types.is_unsigned_integer(values.type) else pa.int64())
            return pd.Index(
                wide.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get)
            )
        column = as_index(values)
    ids = as_index(column)
    first = next(iter(ids.dropna()[:1]), None) if ids.dtype == object else None
    if not isinstance(first, Hashable):
        raise InputError(
            f"The column {column.name!r} holds lists or records, not ids. Give each edge a row of its own."
        )
    if isinstance(first, UUID):
        return as_index(as_text(ids))
    if ids.dtype.kind != "f":
        return ids
    numbers = ids.to_numpy(getattr(ids.dtype, "numpy_dtype", ids.dtype), na_value=np.nan)
    gaps = np.isnan(numbers)
    whole = np.where(gaps, 0, numbers)
    if (largest := np.abs(whole).max(initial=0)) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1):
        raise InputError(
            f"Ids such as {largest:.0f} are held as floating-point numbers, which have lost their last digits. A gap "
            'does that to a column of integers. Read them as text, or with dtype_backend="pyarrow".'
        )
    if (whole % 1 != 0).any():
        return ids
    return pd.Index(pd.arrays.IntegerArray(whole.astype(np.int64), gaps))  # One gap turns integers into floats.
