"""Choose the nodes that best stand for the rest: greedy weighted facility location.

A labelled node a covers a node i by c(a, i) = max(0, zₐ · zᵢ)² pₐ, with z the likeness vectors and p the prominence,
and by a fixed amount more if the two are in one component. Each pick is the candidate that adds most to
Σᵢ needᵢ maxₐ c(a, i). That sum has diminishing returns, so a batch is varied, and a stale gain is an upper bound that
seldom needs working out again.
"""

import heapq

import numpy as np

from propagule.engine.threads import parallel_map, spans

# The sum runs over a sample of this many nodes.
SAMPLE = 2000
# Picks from one sample. After that many it says little about what is left, and another is drawn.
ROUND = 500
# Candidates for each pick, within a quarter of the sample and all of it.
CANDIDATES = 40
# What any label in its component is worth to a node, beside up to 1 for a close one. So separate clusters come early.
REACHED = 1.5


def cover(
    vectors: np.ndarray,
    components: np.ndarray,
    degrees: np.ndarray,
    need: np.ndarray,
    labelled: np.ndarray,
    allowed: np.ndarray,
    count: int,
) -> np.ndarray:
    """`count` of the rows `allowed`, in the order chosen."""
    # A label on a well-connected node spreads further, and is more often typical of its surroundings.
    usual = np.median(degrees[degrees > 0]) if degrees.any() else 1.0
    strengths = np.maximum(degrees, usual / 100)
    lengths = np.sqrt(strengths / (strengths + usual)).astype(np.float32)[:, None]
    # Each batch gets another sample, so that a small cluster is not missed by all of them.
    random = np.random.default_rng(len(labelled))
    chosen = allowed[:0]
    while len(chosen) < count:
        targets = random.choice(len(vectors), min(SAMPLE, len(vectors)), replace=False)
        step = min(ROUND, count - len(chosen))
        # Candidates are drawn in proportion to their degrees, by a race of exponential clocks.
        clocks = random.exponential(size=len(allowed)) / strengths[allowed]
        candidates = allowed[np.argsort(clocks)[: min(SAMPLE, max(SAMPLE // 4, CANDIDATES * step))]]
        known = np.r_[labelled, chosen]
        covered = _best_cover(vectors[known] * lengths[known], vectors[targets])
        offers = np.maximum((vectors[candidates] * lengths[candidates]) @ vectors[targets].T, 0)
        offers **= 2
        offers[components[candidates, None] == components[targets]] += REACHED
        covered[np.isin(components[targets], components[known])] += REACHED
        picks = candidates[greedy(offers, covered, need[targets], step)]
        chosen, allowed = np.r_[chosen, picks], allowed[~np.isin(allowed, picks)]
    return chosen


def _best_cover(known: np.ndarray, targets: np.ndarray) -> np.ndarray:
    best = parallel_map(lambda part: (known[part] @ targets.T).max(axis=0), spans(len(known), 512))
    return np.max([np.zeros(len(targets), np.float32), *best], axis=0) ** 2


def greedy(offers: np.ndarray, covered: np.ndarray, need: np.ndarray, count: int) -> list[int]:
    """The `count` rows of `offers` that, one after another, add most to need · max(covered, offers so far)."""
    queue = [(-gain, row) for row, gain in enumerate((np.maximum(offers - covered, 0) @ need).tolist())]
    heapq.heapify(queue)
    picks: list[int] = []
    while len(picks) < count:
        _, row = heapq.heappop(queue)
        gain = float(np.maximum(offers[row] - covered, 0) @ need)
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        else:
            picks.append(row)
            covered = np.maximum(covered, offers[row])
    return picks
