"""What the first cells of a column say about it."""

import numpy as np
import pandas as pd
import pyarrow as pa

from propagule.tables.cells import parse_numbers


def is_categorical(column: pd.Series) -> bool:
    """For pandas's categories and for Arrow's dictionaries."""
    kind = column.dtype
    return isinstance(kind, pd.CategoricalDtype) or isinstance(getattr(kind, "pyarrow_dtype", None), pa.DictionaryType)


def cell_texts(column: pd.Series) -> list[str]:
    """The cells that are not gaps, as text."""
    return [str(cell) for cell in column.dropna().tolist()]


def shared_values(one: pd.Series, other: pd.Series) -> float:
    """The share of the less varied column's values that the other has too."""
    first, second = set(cell_texts(one)), set(cell_texts(other))
    return len(first & second) / max(min(len(first), len(second)), 1)


def numbers_in(column: pd.Series) -> np.ndarray:
    """The cells that are numbers. Here true and false are not."""
    cells = [cell for cell in cell_texts(column) if cell.lower() not in ("true", "false")]
    parsed = parse_numbers(pa.chunked_array([cells], pa.string()), ".").numbers.drop_null().to_numpy()
    return parsed[~np.isnan(parsed)]


def is_numeric(column: pd.Series) -> bool:
    """Mostly numbers. The exceptions are then reported, rather than switching the weights off unseen."""
    return 2 * len(numbers_in(column)) >= max(column.count(), 1)


def holds_times(column: pd.Series) -> bool:
    """Unix times from 1973 on, dates written as 20240131, or years."""
    numbers = pd.Series(numbers_in(column))
    whole = (numbers % 1 == 0).all()
    calendar = numbers.between(1900_00_00, 2100_00_00).all() or numbers.between(1900, 2100).all()
    return bool(numbers.between(1e8, 1e19).all() or (whole and calendar))
