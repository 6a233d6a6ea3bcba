"""Put columns of numbers on one scale, telling from the values whether they already share a unit.

Pixels, embeddings and principal components share one: there a column's spread says how much it matters, and
standardising would lift the noise to the level of the signal. Grams beside millimetres do not.
"""

from dataclasses import dataclass

import numpy as np

from propagule.engine.sampling import sample_rows
from propagule.errors import InputError

WIDE = 50  # from this many columns on, the bulk of them is judged and a few odd ones prove nothing
SAME_UNIT = 3.0  # ranges within this ratio pass for one unit; a change of unit is usually tenfold or more
TAIL = 3.0  # standardised values grow only logarithmically beyond about this, so that no outlier owns a distance
FLAG_STEP = 2.0  # yes to no, in standard deviations: what an evenly split column gets from standardising
LEVEL_STEP = FLAG_STEP / 2**0.5  # two levels of a category differ on two axes, and so by one such step
SAMPLE_CELLS = 1 << 20  # enough to judge scales, and sorted in milliseconds
SLICE_CELLS = 1 << 17  # stays in cache between the passes over it
FAR = 1e12  # squared distances between values up to this cannot overflow float32


@dataclass(frozen=True)
class Scaling:
    """The map (x − centre) × factor for each column, with gaps at the centre and, if `damped`, tails drawn in."""

    centre: np.ndarray
    factor: np.ndarray
    damped: bool = False

    def select(self, kept: np.ndarray) -> "Scaling":
        """The same for some of the columns."""
        return Scaling(self.centre[kept], self.factor[kept], self.damped)

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give float32 points, with no other copy of `values`, and the flat positions of the gaps."""
        ordinary = np.all((self.factor == 0) | ((self.factor > 1 / FAR) & (self.factor < FAR)))
        single = ordinary and np.can_cast(values.dtype, np.float32) and np.abs(self.centre).max() < FAR
        dtype = np.float32 if single else np.float64
        centre, factor = self.centre.astype(dtype), self.factor.astype(dtype)
        points = np.empty(values.shape, np.float32)
        step, gaps = max(1, SLICE_CELLS // values.shape[1]), [np.zeros(0, np.int64)]
        for start in range(0, len(values), step):
            source, target = values[start : start + step], points[start : start + step]
            with np.errstate(over="ignore", invalid="ignore"):
                block = np.subtract(source, centre, dtype=dtype, out=target if single else None)
                block *= factor
                if not np.vdot(block, block) < FAR**2:
                    refuse_infinite(source, start)
                    gaps.append(start * values.shape[1] + np.flatnonzero(np.isnan(source)))
                    np.clip(np.nan_to_num(block, copy=False), -FAR, FAR, out=block)
            if self.damped:
                block = TAIL * np.arcsinh(block / TAIL)
            if block is not target:
                target[:] = block
        return points, np.concatenate(gaps)


def refuse_infinite(values: np.ndarray, first_row: int = 0) -> None:
    """Raise an error that points to the first infinite cell, if there is one."""
    rows = np.flatnonzero(np.isinf(values).any(axis=1))
    if len(rows):
        raise infinite_value(first_row + rows[0])


def infinite_value(row: int) -> InputError:
    return InputError(
        f"Row {row} of the features (counting from 0) holds an infinite value. "
        "Replace it with a number, or with NaN or an empty cell to mark a gap."
    )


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


@dataclass(frozen=True)
class Profile:
    """What a sample says about each column."""

    median: np.ndarray
    span: np.ndarray
    piece: np.ndarray  # the span of one group of values, where wide holes divide them into groups
    spread: np.ndarray  # standard deviation without the extreme hundredth on each side
    flag: np.ndarray  # holds only 0 and 1


def _piece_spans(ordered: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Clusters far apart widen a column without changing its unit, so measure the span between the holes."""
    edge = max(3, len(ordered) // 20)  # a few outliers are no cluster
    steps = np.nan_to_num(np.diff(ordered[edge:-edge], axis=0))
    if len(steps) < 10:
        return span
    holes = steps > span / 10
    for column in np.flatnonzero(holes.any(axis=0)):
        holes[:, column] &= steps[:, column] > 20 * (np.median(steps[:, column]) or np.inf)
    return (span - steps.sum(axis=0, where=holes)) / (1 + holes.sum(axis=0))


def _profile(sample: np.ndarray) -> Profile:
    ordered = np.sort(sample, axis=0)
    last = np.maximum((~np.isnan(sample)).sum(axis=0) - 1, 0)
    trim = np.where(last >= 20, np.ceil(last / 100), 0).astype(int)
    ranks = np.stack([0 * last, trim, last // 2, last - trim, last])
    least, low, median, high, most = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0))
    low, high = np.where(low < high, [low, high], [least, most])
    width = np.where(low < high, high - low, 1)  # dividing by it first keeps the squares in range
    standard = (np.clip(sample, low, high) - median) / width
    standard = np.nan_to_num(standard - np.nansum(standard, axis=0) / (last + 1))
    deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard) / (last + 1))
    flag = (least == 0) & (most == 1) & ~((sample > 0) & (sample < 1)).any(axis=0)
    return Profile(median, most - least, _piece_spans(ordered, most - least), deviation * width, flag)


def _are_components(sample: np.ndarray, profile: Profile) -> bool:
    """Whether the columns look like principal components: centred, uncorrelated and in falling order of spread."""
    live = np.flatnonzero(profile.spread > 0)[:WIDE]
    if len(live) < 2 or len(sample) < 10:
        return False
    spread, pairs = profile.spread[live], np.triu_indices(len(live), 1)
    columns = np.nan_to_num(sample[:, live] / profile.span[live])
    # The first component of an uncentred decomposition carries the mean.
    if np.any(np.abs(columns.mean(axis=0))[1:] >= columns.std(axis=0)[1:]) or not columns.std(axis=0).all():
        return False
    falling = np.mean(spread[pairs[0]] > spread[pairs[1]]) > 0.85
    correlation, chance = np.abs(np.corrcoef(columns.T)[pairs]), 1 / np.sqrt(len(sample))
    if correlation.max() < chance / 1000:
        return bool(falling)
    # Other rows than those the components came from are only roughly uncorrelated, as unrelated measurements are too.
    # But a spectrum flattens out, whereas units that happen to be in order keep falling.
    flattens = len(live) >= 5 and spread[len(live) // 2] < 10 * spread[-1]
    return bool(falling and flattens and correlation.mean() < 0.05 + chance)


def _differ_in_length(sample: np.ndarray) -> bool:
    """Whether the rows are vectors of very different lengths around the origin, as word and node embeddings are."""
    rows = np.nan_to_num(sample / np.nanmax(np.abs(sample)))
    squares = np.einsum("ij,ij->i", rows, rows)
    short, long = np.sqrt(np.quantile(squares, [0.25, 0.75]))
    return bool(long > 1.25 * short and np.sum(rows.mean(axis=0) ** 2) < squares.mean() / 4)


def _share_a_unit(profile: Profile) -> bool:
    measured = profile.span[(profile.span > 0) & ~profile.flag]
    if len(measured) >= WIDE:
        low, high = np.quantile(measured, [0.25, 0.75])
    else:
        low, high = profile.span[profile.span > 0].min(), profile.piece.max()
    return bool(high <= SAME_UNIT * low)


def _common_factor(spread: np.ndarray) -> float:
    """The factor that brings the mean variance of the varying columns to 1."""
    largest = spread.max()
    return float(1 / (largest * np.sqrt(np.mean((spread[spread > 0] / largest) ** 2)))) if largest else 1.0


def fit_scaling(sample: np.ndarray, metric: str, alone: bool) -> tuple[Scaling, str]:
    """Choose the scaling and the metric. `alone` says that the table has no other kind of column."""
    profile = _profile(sample)
    spread, width = profile.spread, sample.shape[1]
    if alone and metric == "cosine":
        largest = np.abs(np.nan_to_num(sample)).max()
        return Scaling(np.zeros(width), np.full(width, 1 / largest if largest else 1.0)), metric
    if (alone and metric == "euclidean") or not spread.any() or _are_components(sample, profile):
        return Scaling(profile.median, np.full(width, _common_factor(spread))), "euclidean"
    wide = np.count_nonzero(spread) >= WIDE
    if not _share_a_unit(profile) or not (alone or wide):
        factor = np.divide(1, spread, out=np.zeros(width), where=spread > 0)
        return Scaling(profile.median, np.where(profile.flag, FLAG_STEP, factor), damped=True), "euclidean"
    # A stray column among the many, such as a price beside an embedding, is brought down to their size.
    usual, usual_span = np.quantile([spread[spread > 0], profile.span[spread > 0]], 0.75, axis=1).T
    stray = (spread > SAME_UNIT * usual) & (profile.piece > SAME_UNIT * usual_span)
    factor = np.divide(usual, spread, out=np.ones(width), where=stray)
    factor *= _common_factor(spread * factor)
    if alone and wide and not stray.any() and np.any(sample < 0) and _differ_in_length(sample):
        return Scaling(np.zeros(width), factor), "cosine"
    return Scaling(profile.median, factor), "euclidean"
