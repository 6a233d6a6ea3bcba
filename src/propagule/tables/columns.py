"""Tell what a column holds, and read its cells as numbers, dates or words."""

import re
import warnings
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from propagule.engine.sampling import sample_rows

Kind = Literal["number", "date", "day-first date", "category", "text", "id", "label", "constant"]

MOST = 0.9  # this share of a column's cells decides its kind, and the rest are gaps
FEWEST_ROW_NUMBERS = 20  # a shorter run of integers may well be measurements, unless it counts up from 0 or 1

_GAPS = ["", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "missing", "unknown"]
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]"
    r"|(user|customer|client|account|patient|subject|sample|record|order|item|serial)[\W_]?(id|no|nr|number|key)$"
    r"|^(index|idx|key|no\.?|nr|#|row[\W_]?(id|no|nr|num|number|index|names?)?|unnamed: \d+|level_0)$)"
    r"|[a-z](Id|ID)$"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?"
_DATE = (
    r"([a-z]+,? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d{4}[-/]\d\d|\d\d/\d{4}"
    rf"|{_MONTH} +\d\d?(st|nd|rd|th)?,? \d+"
    rf"|(\d\d?(st|nd|rd|th|\.)?[- /]?)?{_MONTH},?[- /]?\d{{2,4}})((t|,? ){_CLOCK}.{{0,10}})?|{_CLOCK}"
)


def distinct_words(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's code, and each code's text in lower case without surrounding spaces. A gap is empty text."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # cells that cannot be hashed, such as lists of tags
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    words = pd.Series(np.append(np.asarray(values, dtype=object), "")).astype("string[pyarrow]").str.strip().str.lower()
    # A gap turns a column of integers into floats, which must not make 1 and 1.0 two categories.
    return codes % len(words), words.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)


def level_counts(column: pd.Series) -> pd.Series:
    """How often each of the distinct words occurs."""
    codes, words = distinct_words(column)
    counts = pd.Series(np.bincount(codes, minlength=len(words))).groupby(words).sum()
    return counts[counts > 0]


def _parse_numbers(words: pd.Series) -> np.ndarray:
    bare = words.str.replace("^[$€£¥] ?| ?[%$€£¥]$", "", regex=True)
    bare = bare.mask(bare.str.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?"), bare.str.replace(",", ""))
    bare = bare.replace({"true": "1", "false": "0"})
    return pd.to_numeric(bare.astype(object), errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _seconds(times: pd.Series) -> np.ndarray:
    elapsed = pd.to_datetime(times, utc=True).dt.tz_localize(None).to_numpy().astype("datetime64[us]")
    return (elapsed - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _parse_dates(words: pd.Series, day_first: bool) -> np.ndarray:
    words = words.mask(words.str.fullmatch(_CLOCK), "1970-01-01 " + words).str.upper()
    seconds = np.full(len(words), np.nan)
    unread = words.str.contains(r"\d").to_numpy(bool, copy=True)
    # One format for the whole column is fast, and "mixed" reads what is left cell by cell.
    for spelling in ("ISO8601", None, "mixed"):
        if not unread.any():
            break
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            layout = spelling or guess_datetime_format(words[unread].iloc[0], dayfirst=day_first) or "mixed"
            times = pd.to_datetime(words[unread], format=layout, dayfirst=day_first, errors="coerce", utc=True)
        seconds[unread] = _seconds(times)
        unread &= np.isnan(seconds)
    return seconds


def _day_comes_first(words: pd.Series) -> bool:
    """Whether 03/04/2021 is in April: a field over 12 settles it, or else the reading with the shorter longest gap."""
    fields = words.str.extract(r"(?:^| )(\d\d?)[-/.](\d\d?)[-/.]\d+").dropna().astype(int)
    first, second = (fields > 12).sum()
    if first or second or fields.empty:
        return bool(first > second)
    readings = [np.sort(_parse_dates(words.iloc[:1000], day_first)) for day_first in (True, False)]
    by_day, by_month = (np.nanmax(np.diff(seconds), initial=0) for seconds in readings)
    return bool(by_day < by_month)


def read_numbers(column: pd.Series, kind: str) -> np.ndarray:
    """The cells as float64, dates and durations in seconds, with NaN for gaps."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return _seconds(column.dt.to_timestamp())
    if column.dtype.kind == "M":
        return _seconds(column)
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if kind == "number" and types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    codes, words = distinct_words(column)
    return (_parse_numbers(words) if kind == "number" else _parse_dates(words, kind == "day-first date"))[codes]


def suspects(sample: np.ndarray) -> np.ndarray:
    """Mark the columns of a numeric sample that could be row numbers or dates, to spare the rest a closer look."""
    ordered = np.sort(sample, axis=0)
    distinct = (ordered[1:] > ordered[:-1]).sum(axis=0) >= 0.9 * (len(sample) - 1)
    return ~(np.nan_to_num(sample) % 1).any(axis=0) & (distinct | (ordered[0] > 1e7))


def has_telling_name(name: str) -> bool:
    """Whether the name alone suggests an id or the labels."""
    return _names_labels(name) or bool(_ID_NAME.search(name.strip()))


def _names_labels(name: str) -> bool:
    return name.strip().lower() in ("label", "labels")


def _are_row_numbers(values: np.ndarray) -> bool:
    """Consecutive integers in any order, or a rising run of them from which rows have been filtered."""
    span = np.ptp(values) + 1
    if len(values) < FEWEST_ROW_NUMBERS:
        return bool(len(values) > 5 and values[0] in (0, 1) and np.all(np.diff(values) == 1))
    if not len(values) <= span <= 10 * len(values):
        return False
    if np.all(np.diff(values) > 0):
        return True
    # Measurements that fill half of their range would repeat, once there are enough of them.
    crowded = span == len(values) or (len(values) >= 50 and span <= 2 * len(values))
    return bool(crowded and len(pd.unique(values)) == len(values))


def _numeric_kind(values: np.ndarray, named_id: bool) -> Kind:
    values = values[~np.isnan(values)]
    if not len(values) or values.min() == values.max():
        return "constant"
    if np.isinf(values).any() or np.any(values != np.floor(values)):
        return "number"
    if named_id:
        return "id" if len(pd.unique(values)) > len(values) / 2 else "category"
    if values.min() >= 1800_01_01 and values.max() <= 2200_12_31:
        days = pd.unique(values).astype(np.int64).astype(str)
        if pd.to_datetime(days, format="%Y%m%d", errors="coerce").notna().all():
            return "date"
    return "id" if _are_row_numbers(values) else "number"


def words_per_cell(words: pd.Series) -> float:
    """The mean number of words in the cells that have any. Two Chinese or Japanese characters count as one."""
    words = words[words != ""]
    return float((words.str.count(r"\s+") + 1 + words.str.count("[\u3040-\u30ff\u4e00-\u9fff]") / 2).mean())


def kind_of(column: pd.Series, name: str) -> Kind:
    """Judge a column from its type, its values and its name."""
    if _names_labels(name):
        return "label"
    named_id = has_telling_name(name)
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return "constant" if column.nunique() < 2 else "number" if column.dtype.kind == "m" else "date"
    if types.is_numeric_dtype(column):
        return _numeric_kind(read_numbers(column, "number"), named_id)

    try:
        counts = level_counts(column.iloc[sample_rows(len(column), 20_000)])
    except UnicodeError:  # binary cells, such as digests or pictures
        return "id"
    if len(counts) < 2:
        return "constant"
    counts = counts[~counts.index.isin(_GAPS)]
    words, cells = counts.index.to_series().reset_index(drop=True), counts.to_numpy()
    if len(words) < 2:
        return "category"
    if cells[words.str.fullmatch(_DATE).to_numpy(bool)].sum() >= MOST * cells.sum():
        day_first = _day_comes_first(words)
        if np.isfinite(_parse_dates(words.iloc[:: 1 + len(words) // 200], day_first)).mean() > 0.5:
            return "day-first date" if day_first else "date"
    # Among a few values, one such as "3+" is a level of its own, not a gap.
    needed = MOST * cells.sum() if len(words) > 10 else cells.sum()
    declared = isinstance(column.dtype, pd.CategoricalDtype) and len(words) <= cells.sum() / 2
    if not declared and cells[~np.isnan(_parse_numbers(words))].sum() >= needed:
        return _numeric_kind(read_numbers(column, "number"), named_id)
    repeated = len(words) <= cells.sum() / 2
    if words_per_cell(words) >= 3 and not named_id and (not repeated or len(words) > 100):
        return "text"
    return "category" if repeated or (cells.max() > 1 and len(words) <= 10 and not named_id) else "id"
