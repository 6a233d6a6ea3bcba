"""Why candidates rank high, in the short form that pages show."""

from typing import Any, NamedTuple

import numpy as np

from propagule.api.ranking import LEAST_SHARE, Ranking
from propagule.ids import locate

REASONS = 3


class Reason(NamedTuple):
    """A `path` to a `seed`, which is a row, and that seed's `share`. Columns that counted may have neither."""

    path: str
    seed: int | None
    share: float | None


def main_reasons(ranking: Ranking, rows: np.ndarray, names: Any) -> dict[int, list[Reason]]:
    """The strongest few distinct reasons for each of `rows` that has any. `names` are in node order, or None."""
    frame = ranking.explain(ranking.nodes[rows], names)
    frame = frame[~frame.duplicated("node") | (frame["share"] >= LEAST_SHARE)]
    frame = frame.drop_duplicates(["node", "path"]).groupby("node", sort=False).head(REASONS)
    seeded = frame["share"].notna().to_numpy()
    seeds = np.zeros(len(frame), np.int64)
    seeds[seeded] = locate(ranking.nodes, frame["seed"][seeded].tolist())
    reasons: dict[int, list[Reason]] = {}
    for place, row in enumerate(locate(ranking.nodes, frame["node"]).tolist()):
        path, share = frame["path"].iloc[place], float(frame["share"].iloc[place])
        reason = Reason(path, int(seeds[place]), share) if seeded[place] else Reason(path, None, None)
        reasons.setdefault(row, []).append(reason)
    return reasons
