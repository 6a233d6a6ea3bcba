"""Put columns of numbers on one scale, telling from the values whether they already share a unit.

Pixels, embeddings and principal components share one: there a column's spread says how much it matters, and
standardising would lift the noise to the level of the signal. Grams beside millimetres do not.
"""

from dataclasses import dataclass

import numpy as np

from propagule.engine.sampling import sample_rows
from propagule.engine.threads import parallel_map, spans
from propagule.tables.profile import SAME_UNIT, Profile, are_components, differ_in_length, missing_codes, profile_of

WIDE = 50  # about so many columns are a vector, such as an embedding, more than a list of measurements
TAIL = 3.0  # standardised values grow only logarithmically beyond about this, so that no outlier owns a distance
FLAG_STEP = 2.0  # yes to no, in standard deviations: what an evenly split column gets from standardising
LEVEL_STEP = FLAG_STEP / 2**0.5  # two levels of a category differ on two axes, and so by one such step
SAMPLE_CELLS = 1 << 20  # enough to judge scales, and sorted in milliseconds
SLICE_CELLS = 1 << 17  # stays in cache between the passes over it
FAR = 1e12  # squared distances between values up to this cannot overflow float32


@dataclass(frozen=True)
class Scaling:
    """The map (x − centre) × factor for each column, with gaps at the centre and, if `damped`, tails drawn in.

    A column's number in `codes` counts as a gap, and no result exceeds its `bound` in size.
    """

    centre: np.ndarray
    factor: np.ndarray
    damped: bool = False
    codes: np.ndarray | None = None
    bound: np.ndarray | None = None

    @property
    def width(self) -> int:
        return len(self.factor)

    def select(self, kept: np.ndarray) -> "Scaling":
        """The same for some of the columns."""
        codes, bound = (None if each is None else each[kept] for each in (self.codes, self.bound))
        return Scaling(self.centre[kept], self.factor[kept], self.damped, codes, bound)

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give float32 points, with no other copy of `values`, and the flat positions of the gaps."""
        ordinary = np.all((self.factor == 0) | ((self.factor > 1 / FAR) & (self.factor < FAR)))
        single = ordinary and np.can_cast(values.dtype, np.float32) and np.abs(self.centre).max() < FAR
        dtype = np.float32 if single else np.float64
        centre, factor = self.centre.astype(dtype), self.factor.astype(dtype)
        points = np.empty(values.shape, np.float32)

        def scale(rows: slice) -> np.ndarray:
            source, target, gaps = values[rows], points[rows], np.zeros(0, np.int64)
            if self.codes is not None:
                source = np.where(source == self.codes, np.nan, source)
            with np.errstate(over="ignore", invalid="ignore"):
                block = np.subtract(source, centre, dtype=dtype, order="C", out=target if single else None)
                block *= factor
                if not np.vdot(block, block) < FAR**2:
                    refuse_infinite(source, rows.start)
                    gaps = rows.start * values.shape[1] + np.flatnonzero(np.isnan(source))
                    np.clip(np.nan_to_num(block, copy=False), -FAR, FAR, out=block)
            if self.bound is not None and max(block.max(), -block.min()) > self.bound.min():
                np.clip(block, -self.bound, self.bound, out=block)
            if self.damped:
                block = TAIL * np.arcsinh(block / TAIL)
            if block is not target:
                target[:] = block
            return gaps

        return points, np.concatenate(parallel_map(scale, spans(len(values), max(1, SLICE_CELLS // values.shape[1]))))


def refuse_infinite(values: np.ndarray, first_row: int = 0) -> None:
    """Raise an error that points to the first infinite cell, if there is one."""
    rows, columns = np.nonzero(np.isinf(values))
    if len(rows):
        raise InfiniteValueError(first_row + rows[0], columns[0])


class InfiniteValueError(Exception):
    """The row and the column of a matrix that hold an infinite value. Only the caller knows the column's name."""


def normalise_rows(points: np.ndarray) -> None:
    """Scale rows to length 1, in place.

    Left at the origin, an empty row would be everyone's neighbour, so it is sent away from all non-negative rows.
    """
    points[~points.any(axis=1)] = -1
    points /= np.sqrt(np.einsum("ij,ij->i", points, points)).clip(min=np.finfo(points.dtype).tiny)[:, None]


def sample_of(values: np.ndarray) -> np.ndarray:
    """Some rows as float64, among them two different values of every column that has two."""
    rows = sample_rows(len(values), max(500, SAMPLE_CELLS // values.shape[1]))
    if len(rows) < len(values):
        low, high = np.fmin.reduce(values[rows]), np.fmax.reduce(values[rows])
        flat = np.flatnonzero(~(low < high))
        rest = values[:, flat]
        rows = np.union1d(rows, ((rest != low[flat]) & ~np.isnan(rest)).argmax(axis=0))
    sample = values[rows].astype(np.float64)
    if np.isinf(sample).any():
        refuse_infinite(values)
    return sample


def _share_a_unit(profile: Profile) -> bool:
    """Whether the ranges of the columns are alike. The more columns there are, the larger the share that may be odd."""
    judged = profile.span > 0
    if np.count_nonzero(plain := judged & ~profile.flag & ~profile.rare) >= WIDE / 2:
        judged = plain
    count = np.count_nonzero(judged)
    odd = int(count * count / (count + WIDE) / 4)  # On each side: none of 10, 6 of 50, and a quarter in the end.
    return bool(np.sort(profile.piece[judged])[-1 - odd] <= SAME_UNIT * np.sort(profile.span[judged])[odd])


def _common_factor(spread: np.ndarray) -> float:
    """The factor that brings the mean variance of the varying columns to 1."""
    largest = spread.max()
    return float(1 / (largest * np.sqrt(np.mean((spread[spread > 0] / largest) ** 2)))) if largest else 1.0


def fit_scaling(sample: np.ndarray, metric: str, alone: bool) -> tuple[Scaling, str]:
    """Choose the scaling and the metric. `alone` says that the table has no other kind of column."""
    width = sample.shape[1]
    if alone and metric == "cosine":
        largest = np.abs(np.nan_to_num(sample)).max()
        return Scaling(np.zeros(width), np.full(width, 1 / largest if largest else 1.0)), metric
    literal = alone and metric == "euclidean"
    codes = None if literal or np.isnan(found := missing_codes(sample)).all() else found
    sample = sample if codes is None else np.where(sample == codes, np.nan, sample)
    profile = profile_of(sample)
    spread = profile.spread
    if literal or not spread.any() or are_components(sample, profile):
        return Scaling(profile.median, np.full(width, _common_factor(spread)), codes=codes), "euclidean"
    wide = np.count_nonzero(spread) >= WIDE
    if not _share_a_unit(profile) or not (alone or wide):
        factor = np.divide(1, spread, out=np.zeros(width), where=spread > 0)
        return Scaling(profile.median, np.where(profile.flag, FLAG_STEP, factor), True, codes), "euclidean"
    # A stray column in another unit, such as a price beside an embedding, is brought to the size of the rest.
    varying = spread > 0
    usual, usual_span = np.quantile([spread[varying], profile.span[varying]], 0.75, axis=1).T
    large = (spread > SAME_UNIT * usual) & (profile.piece > SAME_UNIT * usual_span)
    plain = varying & ~profile.rare
    small = plain & (SAME_UNIT**2 * profile.span < np.median(profile.piece[plain] if plain.any() else 0))
    factor = np.divide(usual, spread, out=np.ones(width), where=large | small)
    if alone and wide and not large.any() and np.any(sample < 0) and differ_in_length(sample):
        return Scaling(np.zeros(width), factor * _common_factor(spread * factor), codes=codes), "cosine"
    common = _common_factor(spread * factor)
    bound = SAME_UNIT * common * np.maximum(np.where(profile.rare, 0, profile.span * factor), usual_span)
    return Scaling(profile.median, factor * common, codes=codes, bound=bound), "euclidean"
