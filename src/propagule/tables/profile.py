"""What a sample of rows says about each column of numbers, whatever a few wild values do."""

from dataclasses import dataclass

import numpy as np

SAME_UNIT = 3.0  # Ranges within this ratio pass for one unit. A change of unit is usually tenfold or more.


@dataclass(frozen=True)
class Profile:
    """Each array has an entry a column. `span` and `piece` ignore wild values, and `spread` the extreme hundredths."""

    median: np.ndarray
    span: np.ndarray
    piece: np.ndarray  # The span of one group of values, where wide holes divide them into groups.
    spread: np.ndarray  # The standard deviation.
    flag: np.ndarray  # Holds only 0 and 1.
    rare: np.ndarray  # Nine cells in ten hold one value, as at the edge of a picture.


def profile_of(sample: np.ndarray) -> Profile:
    """Describe the columns of a sample, whose gaps are NaN."""
    ordered = np.sort(sample, axis=0)
    last = np.maximum((~np.isnan(sample)).sum(axis=0) - 1, 0)
    trim = np.where(last >= 20, np.ceil(last / 100), 0).astype(int)
    ranks = np.stack([0 * last, trim, last // 2, last - trim, last])
    least, low, median, high, most = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0))
    low, high = np.where(low < high, [low, high], [least, most])
    width = np.where(low < high, high - low, 1)  # Dividing by it first keeps the squares in range.
    standard = (np.clip(sample, low, high) - median) / width
    rare = (standard == 0).sum(axis=0) > 0.9 * (last + 1)
    standard = np.nan_to_num(standard - np.nansum(standard, axis=0) / (last + 1))
    deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard) / (last + 1))
    flag = (least == 0) & (most == 1) & ~((sample > 0) & (sample < 1)).any(axis=0)
    tame = np.where((sample >= low - width) & (sample <= high + width), sample, median)
    span = np.ptp(tame, axis=0)
    return Profile(median, span, _piece_spans(ordered, span), deviation * width, flag, rare)


def _piece_spans(ordered: np.ndarray, span: np.ndarray) -> np.ndarray:
    """Clusters far apart widen a column without changing its unit, so measure the span between the holes."""
    edge = max(3, len(ordered) // 20)  # A few outliers are no cluster.
    steps = np.nan_to_num(np.diff(ordered[edge:-edge], axis=0))
    if len(steps) < 10:
        return span
    holes = steps > span / 10
    for column in np.flatnonzero(holes.any(axis=0)):
        holes[:, column] &= steps[:, column] > 20 * (np.median(steps[:, column]) or np.inf)
    return (span - steps.sum(axis=0, where=holes)) / (1 + holes.sum(axis=0))


def missing_codes(sample: np.ndarray) -> np.ndarray:
    """For each column, the number that stands for a missing value, such as -999, or else NaN.

    Such a code lies far from all the other values of its column. Real outliers do too, but they are not the very same
    number in several columns, nor written with nines alone.
    """
    codes = np.full(sample.shape[1], np.nan)
    least, most = np.fmin.reduce(sample), np.fmax.reduce(sample)
    for end, far_end, inwards in (least, most, np.fmin), (most, least, np.fmax):
        next_in = inwards.reduce(np.where(sample == end, np.nan, sample))
        rest = np.abs(far_end - next_in)  # Zero in a column of two values, which says nothing either way.
        apart = (rest > 0) & (np.abs(next_in - end) > SAME_UNIT * rest)
        for code in np.unique(end[apart & (end != 0)]):
            holders = end == code
            votes = np.count_nonzero(apart & holders)
            nines = set(f"{abs(code):.7g}") <= set("9.") and abs(code) >= 99
            if (votes > 1 or nines) and 2 * votes > np.count_nonzero(holders & (rest > 0)):
                codes[holders] = code
    return codes


def are_components(sample: np.ndarray, profile: Profile) -> bool:
    """Whether the columns look like principal components: centred, uncorrelated and in falling order of spread."""
    live = np.flatnonzero(profile.spread > 0)
    if len(live) < 2 or len(sample) < 10:
        return False
    live = np.sort(live[np.argsort(-profile.spread[live])[:50]])
    spread, pairs = profile.spread[live], np.triu_indices(len(live), 1)
    columns = np.nan_to_num(sample[:, live] / profile.span[live])
    # The first component of an uncentred decomposition carries the mean.
    if np.count_nonzero(np.abs(columns.mean(axis=0)) >= columns.std(axis=0)) > 1 or not columns.std(axis=0).all():
        return False
    falling = np.mean(spread[pairs[0]] > spread[pairs[1]]) > 0.85
    correlation, chance = np.abs(np.corrcoef(columns.T)[pairs]), 1 / np.sqrt(len(sample))
    if correlation.max() < chance / 1000:
        # The columns of a designed experiment are exactly uncorrelated too, but have few values each.
        return bool(falling or len(np.unique(columns[:, 0])) > len(sample) / 2)
    # Other rows than those the components came from are only roughly uncorrelated, as unrelated measurements are too.
    # But a spectrum flattens out, whereas units that happen to be in order keep falling.
    flattens = len(live) >= 5 and spread[len(live) // 2] < 10 * spread[-1]
    return bool(falling and flattens and correlation.mean() < 0.05 + chance)


def differ_in_length(sample: np.ndarray) -> bool:
    """Whether the rows are vectors of very different lengths around the origin, as word and node embeddings are."""
    rows = np.nan_to_num(sample / np.nanmax(np.abs(sample)))
    squares = np.einsum("ij,ij->i", rows, rows)
    short, long = np.sqrt(np.quantile(squares, [0.25, 0.75]))
    return bool(long > 1.25 * short and np.sum(rows.mean(axis=0) ** 2) < squares.mean() / 4)
