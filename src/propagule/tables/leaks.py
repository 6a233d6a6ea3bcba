"""Find the columns that come from the labelling and not from the rows, and take them out again.

A column that merely predicts the labels well is what a user hopes for, so no strength of prediction is evidence here.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from scipy.special import gammaln

from propagule.engine.sampling import sample_rows
from propagule.errors import InputError
from propagule.ids import few
from propagule.tables.cells import factorize
from propagule.tables.encoder import Encoded, Encoder
from propagule.tables.parts import Category, Numbers, Part
from propagule.tables.roles import MOST
from propagule.tables.scaling import Scaling

CHANCE = 1e-6  # Of a harmless column setting the labelled rows apart, that is still not believed.
# To tell a copy of labels such as yes and no from a good symptom. With more classes, each agreement says more.
ENOUGH_LABELS = 50

_ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f", "0", "1"}


def find_leaks(
    encoder: Encoder, encoded: Encoded, rows: np.ndarray, codes: np.ndarray | None, classes: Sequence[Any] | None
) -> dict[Hashable, str]:
    """The columns that are filled only on the labelled `rows` or that repeat their labels, each with the reason."""
    size = encoded.points.shape[0]
    others = np.delete(np.arange(size), rows)
    found = {}
    if len(others) and len(rows):
        # Among seeds, a mark on a few more rows is a lead. Among labels, it is a row that was looked at and skipped.
        slack = 0 if codes is None else 1 - MOST
        for place, marked in _marks(encoder, encoded, others, rows):
            inside, outside = int(marked[rows].sum()), int(marked[others].sum())
            if (
                2 * inside >= len(rows)
                and outside <= slack * min(inside, len(others))
                and _beyond_chance(size, len(others), inside + outside, outside)
            ):
                found[place] = "filled in only on labelled rows"
    if codes is not None and classes is not None and len(rows):
        found |= dict.fromkeys(_copies(encoder, encoded, rows, codes, classes), "it repeats the labels")
    return {encoder.schema.names[place]: reason for place, reason in sorted(found.items())}


def _beyond_chance(size: int, others: int, marked: int, outside: int) -> bool:
    """Whether marks on random rows would hardly ever leave so few `outside` the labelled ones (hypergeometric)."""

    def ways(total: int, chosen: int) -> float:
        return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)

    return bool(ways(others, outside) + ways(size - others, marked - outside) - ways(size, marked) < np.log(CHANCE))


def _separable(encoder: Encoder) -> Iterator[tuple[Part, slice]]:
    """The parts whose columns can be taken out one by one, with their axes."""
    for part, axes in zip(encoder.parts, encoder.axes, strict=True):
        if not isinstance(part, Numbers) or (isinstance(part.scaling, Scaling) and len(part.columns) == part.width):
            yield part, axes


def _dense(points: Any) -> np.ndarray:
    return points.toarray() if sparse.issparse(points) else points


def _marks(
    encoder: Encoder, encoded: Encoded, others: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """For each suspect column, the rows where it is filled in: not a gap, nor the one value of the unlabelled rows."""
    gaps = encoded.gaps.tocsc()
    for place in np.flatnonzero(np.diff(gaps.indptr) >= MOST * len(others)).tolist():
        yield place, ~gaps[:, [place]].toarray()[:, 0]
    for link, codes in zip(encoder.links, encoded.links, strict=True):
        yield int(link.columns[0]), codes >= 0
    some = _dense(encoded.points[others[sample_rows(len(others), 100)]])
    labelled = _dense(encoded.points[rows[sample_rows(len(rows), 100)]])
    suspect = (some == some[0]).all(axis=0) & ((labelled != some[0]).mean(axis=0) > 0.25)
    for part, axes in _separable(encoder):
        for axis in np.flatnonzero(suspect[axes]):
            # Of a category, only the level that all the unlabelled rows hold is a default such as "not reviewed".
            if isinstance(part, Numbers) or (isinstance(part, Category) and some[0, axes.start + axis]):
                values = _dense(encoded.points[:, [axes.start + axis]])[:, 0]
                yield int(part.columns[axis % len(part.columns)]), values != some[0, axes.start + axis]


def _copies(encoder: Encoder, encoded: Encoded, rows: np.ndarray, codes: np.ndarray, classes: Any) -> Iterator[int]:
    """The columns that spell out the labels. Few labels are enough only if the words are that column's alone."""
    names = factorize(pa.chunked_array([[str(name) for name in classes]], pa.string()))
    words = np.array(names.values.to_pylist(), object)[names.codes]
    chosen = sample_rows(len(rows), 1000)
    points, labels = _dense(encoded.points[rows[chosen]]), words[codes[chosen]]
    numbers = pd.to_numeric(labels, errors="coerce").astype(float)
    holders = [
        part for part in encoder.parts if isinstance(part, Category) and 2 * np.isin(labels, part.levels).mean() > 1
    ]
    for part, axes in _separable(encoder) if len(set(labels)) > 1 else ():
        if isinstance(part, Category) and part in holders:
            same = (np.array(part.levels, object)[points[:, axes].argmax(axis=1)] == labels)[:, None]
        elif isinstance(part, Numbers) and isinstance(part.scaling, Scaling) and np.isfinite(numbers).all():
            same = np.isclose(points[:, axes], part.scaling.apply(np.repeat(numbers[:, None], part.width, 1))[0])
            same &= np.ptp(points[:, axes], axis=0) > 0  # Any value is encoded alike in a constant column.
        else:
            continue
        own_words = holders == [part] and not _ANSWERS.issuperset(words)
        if own_words or len(labels) * (len(set(labels)) - 1) >= ENOUGH_LABELS:
            yield from part.columns[same.mean(axis=0) >= (0.75 if own_words else 0.98)].tolist()


def drop_columns(encoder: Encoder, encoded: Encoded, reasons: Mapping[Hashable, str]) -> tuple[Encoder, Encoded]:
    """The encoder and its rows without the columns that `find_leaks` found."""
    gone = [encoder.schema.position(name) for name in reasons]
    parts, axes = [], [np.zeros(0, int)]
    for part, span in zip(encoder.parts, encoder.axes, strict=True):
        kept = ~np.isin(part.columns, gone)
        if kept.all():
            parts.append(part)
            axes.append(np.arange(span.start, span.stop))
        elif kept.any():
            assert isinstance(part, Numbers) and isinstance(part.scaling, Scaling)  # noqa: PT018
            parts.append(replace(part, columns=part.columns[kept], scaling=part.scaling.select(kept)))
            axes.append(span.start + np.flatnonzero(kept))
    links = [at for at, link in enumerate(encoder.links) if link.columns[0] not in gone]
    if not parts and (encoder.parts or not links):
        raise InputError(f"No column is left to serve as a feature, since {few(reasons)} came from the labels.")
    encoder = replace(encoder, schema=encoder.schema.without(reasons), parts=parts)
    encoder = replace(encoder, links=[encoder.links[at] for at in links])
    points = encoded.points[:, np.concatenate(axes)]
    if isinstance(points, np.ndarray):
        points = np.ascontiguousarray(points)
    elif not any(part.kind == "sparse" for part in parts):
        points = points.toarray()
    gaps = sparse.csr_array(encoded.gaps.multiply(~np.isin(np.arange(encoded.gaps.shape[1]), gone)))
    gaps.eliminate_zeros()
    return encoder, Encoded(encoder.finish(points), gaps, [encoded.links[at] for at in links])
