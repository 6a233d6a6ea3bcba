"""Read dates and times, typed or in any usual spelling, as seconds."""

import re
import threading
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from propagule.ids import TEXT
from propagule.tables.cells import factorize

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?"
_DATE = (
    r"([a-z]+,? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d{4}[-/]\d\d|\d\d/\d{4}"
    rf"|{_MONTH} +\d\d?(st|nd|rd|th)?,? \d+"
    rf"|(\d\d?(st|nd|rd|th|\.)?[- /]?)?{_MONTH},?[- /]?\d{{2,4}})((t|:|,? (at )?){_CLOCK}.{{0,10}})?|{_CLOCK}"
    rf"|[a-z]+ {_MONTH} +\d\d? {_CLOCK}.{{0,10}} \d{{4}}|\d{{8}}t\d{{6}}z?"
)
_CENTURY, _YEAR_2000 = 36_525 * 86_400, 946_684_800  # In seconds.
_ONE_AT_A_TIME = threading.Lock()  # Two threads in `catch_warnings` could leave warnings switched off.
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def look_like_dates(words: pa.Array) -> np.ndarray:
    """Which words, in lower case, have the shape of a date or a time."""
    return pc.match_substring_regex(words, f"^({_DATE})$").to_numpy(zero_copy_only=False)


def iso_times(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The quick way, for text that is all in ISO 8601 and not all the same: its cells as times."""
    if not re.match(r"\d{4}-", "".join(column.drop_null()[:1].to_pylist())):
        return None
    for zone in None, "UTC":
        with suppress(pa.ArrowInvalid):
            column[:100].cast(pa.timestamp("us", zone))  # A failing cast does not stop at the first failure.
            times = column.cast(pa.timestamp("us", zone))
            return times if pc.less(pc.min(times), pc.max(times)).as_py() else None
    return None


def day_comes_first(words: pa.Array, some: pa.Array) -> bool:
    """Whether 03/04/2021 is in April.

    A field over 12 in any of the `words` settles it. Otherwise the reading wins in which `some` of them leave the
    shorter longest gap.
    """
    over, field = r"(1[3-9]|[2-9]\d)", r"\d\d?"
    first, second, either = (
        pc.match_substring_regex(words, rf"(^| ){one}[-/.]{other}[-/.]\d").true_count
        for one, other in ((over, field), (field, over), (field, field))
    )
    if first or second or not either:
        return bool(first > second)
    readings = [np.sort(parse_dates(some, day_first)) for day_first in (True, False)]
    by_day, by_month = (np.nanmax(np.diff(seconds), initial=0) for seconds in readings)
    return bool(by_day < by_month)


def century_start(words: pa.Array, day_first: bool) -> float | None:
    """Where years have two digits, the time at which their century begins: amid the longest stretch with no date.

    Any fixed year would cut through dates of birth, and make the oldest people the youngest.
    """
    seconds = parse_dates(words.filter(_lack_century(words)), day_first)
    if not len(times := np.sort(seconds[np.isfinite(seconds)] % _CENTURY)):
        return None
    gaps = np.diff(times, append=times[0] + _CENTURY)
    middle = times[gaps.argmax()] + gaps.max() / 2
    return float(_YEAR_2000 - (_YEAR_2000 - middle) % _CENTURY)


def _lack_century(words: pa.Array) -> np.ndarray:
    return ~pc.match_substring_regex(words, rf"\d{{4}}|^{_CLOCK}$").to_numpy(zero_copy_only=False)


def parse_dates(words: pa.Array, day_first: bool) -> np.ndarray:
    """Words in lower case as seconds since 1970, with NaN for those that are no date."""
    spaced = pc.replace_substring_regex(words, r"([a-z]/?\d{4}):", r"\1 ")  # As in web logs: 06/jan/2021:12:00:00.
    text = pd.Series(pd.array(spaced, dtype=TEXT))
    text = text.mask(text.str.fullmatch(_CLOCK), "1970-01-01 " + text).str.upper()
    seconds = np.full(len(text), np.nan)
    unread = text.str.contains(r"\d").to_numpy(bool, copy=True)
    # One format for the whole column is fast, and "mixed" reads what is left cell by cell.
    for spelling in ("ISO8601", None, "mixed"):
        if not unread.any():
            break
        with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore", category=UserWarning):
            layout = spelling or guess_datetime_format(text[unread].min(), dayfirst=day_first) or "mixed"
            times = pd.to_datetime(text[unread], format=layout, dayfirst=day_first, errors="coerce", utc=True)
        seconds[unread] = to_seconds(pa.chunked_array([pa.array(times)]))
        unread &= np.isnan(seconds)
    return seconds


def to_seconds(column: pa.ChunkedArray, day_first: bool = False, century: float | None = None) -> np.ndarray:
    """A column of dates, times or durations as seconds, with NaN for gaps. `century` is from `century_start`."""
    if not pa.types.is_temporal(column.type):
        cells = factorize(column)
        seconds = parse_dates(cells.values, day_first)
        if century is not None:
            seconds -= _lack_century(cells.values) * _CENTURY * np.floor((seconds - century) / _CENTURY)
        return seconds[cells.codes]
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return ticks.cast(pa.float64(), safe=False).to_numpy() / _PER_SECOND[column.type.unit]
