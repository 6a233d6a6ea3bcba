"""Recognise labels that are verdicts on a queue of leads, and so say nothing of how common each class is.

Such labels lie in one corner of the graph. The confirmed ones form a cluster, and the cleared ones are its rim: each
was put forward for being near the cluster. Whatever lies beyond the rim is then more of the cleared class.
"""

from collections.abc import Sequence

import numpy as np

from propagule.engine.protocol import Engine
from propagule.model.coverage import label_flows
from propagule.model.targets.classes.given import Given

# A rim gets at least this much flow from the cluster, for each unit from its own labels.
HUGGING = 0.15
# The most that can be known of a node beyond the rim.
SUREST = 0.96
# People review leads for the second of these, which counts as much as a ratio of e does.
NO_AND_YES = [["0", "1"], ["false", "true"], ["no", "yes"]]


def beyond_the_queue(engines: Sequence[Engine], given: Given, others: np.ndarray) -> np.ndarray | None:
    """The two classes' chances at a node far from every label, or None if the labels do not look like verdicts."""
    if len(given.classes) != 2 or np.bincount(given.codes).min() < 2:
        return None
    signs, hugging = zip(*(_signs_of_a_rim(engine, given, others) for engine in engines), strict=True)
    odds = np.subtract(*np.sum(signs, axis=0)) + ([str(name).lower() for name in given.classes] in NO_AND_YES)
    if np.max(hugging, axis=0)[int(odds < 0)] < HUGGING:
        return None
    first = np.clip((1 + np.tanh(1.5 * odds)) / 2, 1 - SUREST, SUREST)
    return np.array([first, 1 - first])


def _signs_of_a_rim(engine: Engine, given: Given, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each class, a log score of being the rim, and its ratio of flow from the other class to flow from its own.

    A rim's labels come early in the other class's ranking of the unlabelled rows `others`, and get little from each
    other. Each class is split in halves, so that no label counts its own flow.
    """
    rows, codes = given.rows, given.codes
    halves = np.argsort(np.argsort(codes, kind="stable")) % 2
    flows = label_flows(engine, rows, 2 * codes + halves, 0.9).reshape(-1, 2, 2)
    signs, hugging = np.empty(2), np.empty(2)
    for code in 0, 1:
        own, theirs = rows[codes == code], flows[:, 1 - code].sum(axis=1)
        # Some rankers favour hubs and some do not, so a label has the better of its two places.
        ahead = [
            np.searchsorted(np.sort(-flow[others]), -flow[own], "right") for flow in (theirs, theirs * engine.degrees)
        ]
        inner = np.sqrt(2 * flows[own, code, 1 - halves[codes == code]]).mean() ** 2 + 0.01 * flows.mean() + 1e-30
        signs[code] = -np.log(inner * (1 + np.minimum(*ahead).mean()))
        hugging[code] = np.sqrt(theirs[own]).mean() ** 2 / inner
    return signs, hugging
