"""The user's own ids and labels, and their translation to row numbers and class codes."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.dtypes import decoded, is_text
from propagule.errors import InputError, PropaguleWarning

TEXT = pd.StringDtype("pyarrow")
# Spaces, with those of no width that come along when text is copied from a page or a spreadsheet.
_UNSEEN = " \t\u00a0\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"
_FULL_STOP = re.compile(r"(?<=[^\W\d_])\.$")  # After a letter.


def as_index(values: Any) -> pd.Index:
    """Any collection as a flat index. Text is held by Arrow, without a Python object for each entry."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = pd.array(values, dtype=TEXT) if is_text(values) else values.to_pandas()
    elif isinstance(values, pd.MultiIndex):
        values = values.to_flat_index()
    elif not isinstance(values, pd.Index | pd.Series | np.ndarray | range | pd.api.extensions.ExtensionArray):
        values = list(values)
        if any(value is None for value in values):  # Left to pandas, a gap would turn integers into floats.
            values = pd.Index(values, dtype=object, tupleize_cols=False)
    index = pd.Index(values, tupleize_cols=False)
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(np.asarray(index), tupleize_cols=False)
    return index.astype(TEXT) if index.inferred_type == "string" else index


def make_index(ids: Any, size: int) -> pd.Index:
    """The checked ids of `size` nodes. Without ids, nodes are numbered from 0."""
    if ids is None:
        return pd.RangeIndex(size)
    index = as_index(ids).rename(None)
    if len(index) != size:
        raise InputError(f"There are {len(index):,} ids for {size:,} rows. Give one id for each row.")
    if index.hasnans:
        raise InputError(f"Row {index.isna().argmax() + 1} has no id. Give one id for each row.")
    distinct = len(pc.unique(as_text(index))) == size if index.dtype == TEXT else index.is_unique
    if not distinct:
        raise InputError(f"Ids must be distinct, but these repeat: {few(index[index.duplicated()].unique())}.")
    return index


def as_text(values: pd.Index) -> pa.Array:
    """Values as a file would spell them: 35 and 35.0 both become "35"."""
    if values.dtype == TEXT or pd.api.types.is_integer_dtype(values.dtype):
        text = pa.array(values.array).cast(pa.large_string())
        return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
    return pa.array([str(value) for value in whole], pa.large_string(), mask=np.asarray(values.isna()))


def tidy(text: pa.Array | pa.ChunkedArray, form: Literal["NFC", "NFKC"] = "NFC") -> pa.Array:
    """Text without surrounding spaces, and with accents in one Unicode form. A blank becomes null."""
    text = pc.utf8_trim_whitespace(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
    accented = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    if accented.true_count:  # Arrow's own utf8_normalize does not compose.
        composed = [unicodedata.normalize(form, value).strip(_UNSEEN) for value in text.filter(accented).to_pylist()]
        text = pc.replace_with_mask(text, accented, pa.array(composed, text.type))
    blank = pc.equal(text, "")
    return pc.if_else(blank, None, text) if blank.true_count else text


def texts(column: Any) -> pa.Array:
    """Any column of Arrow or pandas as tidy text, for use as ids or labels."""
    if isinstance(column, pa.Array | pa.ChunkedArray) and pa.types.is_integer((column := decoded(column)).type):
        column = column.cast(pa.large_string())  # In pandas, a gap would turn them into floats.
    return tidy(as_text(as_index(column)))


def fold(text: pa.Array) -> pa.Array:
    """Text without the differences that typing brings, such as letter case and surrounding spaces."""
    return pc.utf8_lower(tidy(text, "NFKC"))


def loose(ids: pa.Array) -> pa.Array:
    """As `fold`, and without what spreadsheets and pandas change in a number: zeros in front, and a final ".0"."""
    ids = fold(ids)
    if pc.or_(pc.or_(pc.starts_with(ids, "0"), pc.ends_with(ids, ".0")), pc.match_substring(ids, ":0")).true_count:
        return pc.replace_substring_regex(ids, r"(^|:)0*(\d+?)(\.0)?$", r"\1\2")
    return ids


def warn_of_loose_matches(ids: Any, nodes: Any) -> None:
    """Say that these ids were taken for these nodes, whose spelling they share only once both are `loose`."""
    if len(ids):
        message = f"Matched despite letter case, spaces or leading zeros: {few(ids)} to {few(nodes)}."
        warnings.warn(message, PropaguleWarning, stacklevel=3)


def locate(nodes: pd.Index, ids: Any) -> np.ndarray:
    """The row of each id among `nodes`, or -1.

    An exact match wins, and then a match as text. Failing those, an id finds the one node that differs from it
    only as `loose` allows, with a warning. If there are several such nodes it finds none.
    """
    wanted = as_index(ids)
    rows = np.full(len(wanted), -1, dtype=np.int64)
    if nodes.dtype != TEXT and len(wanted):
        rows[:] = nodes.get_indexer(wanted)
    if (rows >= 0).all():
        return rows
    node_text, wanted_text = as_text(nodes), as_text(wanted)
    rows = np.where(rows >= 0, rows, sole_match(node_text, wanted_text))
    lost = np.flatnonzero(rows < 0)
    if len(lost):
        typed = fold(wanted_text.take(lost))
        padded = np.asarray(pc.starts_with(typed, "0").fill_null(False))  # Zeros get lost, but are never gained.
        for spell, chosen in (fold, padded), (loose, ~padded):
            if chosen.any():
                rows[lost[chosen]] = sole_match(spell(node_text), spell(typed.filter(chosen)))
        found = lost[rows[lost] >= 0]
        warn_of_loose_matches(wanted[found], nodes[rows[found]])
    return rows


def sole_match(among: pa.Array, wanted: pa.Array) -> np.ndarray:
    """The position in `among` of each wanted text, or -1 unless it is there exactly once.

    Only the wanted side is hashed, so a few ids are found among millions in one quick scan.
    """
    encoded = wanted.dictionary_encode(null_encoding="encode")
    hits = pc.index_in(among, value_set=encoded.dictionary, skip_nulls=True).fill_null(-1).to_numpy()
    positions = np.flatnonzero(hits >= 0)
    rows = np.full(len(encoded.dictionary), -1, dtype=np.int64)
    rows[hits[positions]] = positions
    rows[np.bincount(hits[positions], minlength=len(rows)) > 1] = -1
    return rows[encoded.indices.to_numpy()]


def few(values: Iterable[Any], count: int = 5) -> str:
    """The first few values for a message, quoted so that spaces and control characters show."""
    first = [value.item() if isinstance(value, np.generic) else value for value in islice(values, count + 1)]
    shown = [repr(value[:60] + "…" if isinstance(value, str) and len(value) > 60 else value) for value in first]
    return ", ".join(shown[:count]) + (", …" if len(shown) > count else "")


def unknown_message(kind: str, ids: Any, nodes: pd.Index) -> str:
    """Say that some `kind` (a plural, such as "seeds") are not nodes, and show real ids beside them."""
    unknown = as_index(ids)
    verb = "is" if len(unknown) == 1 else "are"
    return (
        f"{len(unknown):,} of the {kind} {verb} not in the graph: {few(unknown)}. Its ids look like {few(nodes[:3])}."
    )


def encode_labels(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Labels as int64 codes into their sorted classes. A missing or blank label has the code -1.

    Labels that differ only in letter case, surrounding spaces or a full stop are one class, spelt the commonest way.
    """
    codes, spellings = pd.factorize(as_index(values))
    keys = np.array([key and _FULL_STOP.sub("", key) for key in fold(as_text(spellings)).to_pylist()], dtype=object)
    counts = np.bincount(codes[codes >= 0], minlength=len(spellings))
    commonest: dict[str | None, int] = {}
    for spelling in np.argsort(-counts, kind="stable"):
        commonest.setdefault(keys[spelling], spelling)
    commonest.pop(None, None)
    variants = [spelling for spelling, key in enumerate(keys) if commonest.get(key, spelling) != spelling]
    if variants:
        usual = spellings[[commonest[key] for key in keys[variants]]]
        warnings.warn(
            f"Labels that differ only in case, spaces or a full stop are one class: {few(spellings[variants])} "
            f"read as {few(usual)}. To keep them apart, rename one.",
            PropaguleWarning,
            stacklevel=2,
        )
    names = spellings.tolist()
    try:
        order = sorted(commonest.values(), key=names.__getitem__)
    except TypeError:  # Numbers and text together.
        order = sorted(commonest.values(), key=keys.__getitem__)
    code_of = {keys[spelling]: code for code, spelling in enumerate(order)}
    recode = np.array([*(code_of.get(key, -1) for key in keys), -1], dtype=np.int64)
    return recode[codes], pd.Index([names[spelling] for spelling in order], tupleize_cols=False).to_numpy()
