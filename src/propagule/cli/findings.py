"""What a job found, in words."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import pandas as pd

from propagule.api.ranking import DOUBT
from propagule.graph.graph import Graph
from propagule.ids import TEXT, locate
from propagule.io.names import Directory
from propagule.progress import logger

if TYPE_CHECKING:
    from propagule import Labelling, Ranking

NAMED = 5  # Doubtful seeds or labels that a notice names.


def _titles(nodes: Any, directory: Directory) -> list[str]:
    """What to call a few nodes in a sentence: their names where they have any."""
    ids = list(nodes)
    names = ids if directory.names is None else directory.names[locate(directory.nodes, ids)]
    return [str(node if name is pd.NA else name) for node, name in zip(ids, names, strict=True)]


def reasons_in_words(reasons: pd.DataFrame, nodes: pd.Series, directory: Directory) -> Any:
    """One text for each of `nodes`, such as "dnaK 61%, grpE 22%", or a gap."""
    parts: dict[Hashable, list[str]] = {}
    for node, seed, share in zip(reasons["node"], _titles(reasons["seed"], directory), reasons["share"], strict=True):
        parts.setdefault(node, []).append(f"{seed} {share:.0%}")
    texts = pd.array([", ".join(seeds[:3]) for seeds in parts.values()], dtype=TEXT)
    return texts.take(pd.Index(list(parts), dtype=nodes.dtype, tupleize_cols=False).get_indexer(nodes), allow_fill=True)


def describe_ranking(ranking: "Ranking", graph: Graph, directory: Directory, negatives: bool) -> None:
    """Say how many nodes were ranked, and which seeds are doubted."""
    others = ~ranking.candidates
    others[ranking.seeds] = False
    reason = "no path to a seed" + " or on the other side" * (graph.sides is not None) + ", or negatives" * negatives
    left = f" Without a rank, having {reason}: {others.sum():,}." * bool(others.any())
    logger.info(f"Nodes ranked: {ranking.candidates.sum():,}.{left}")
    doubted = sorted((seed for seed, trust in ranking.trust.items() if trust < DOUBT), key=ranking.trust.__getitem__)
    if doubted:
        titles = _titles(doubted[:NAMED], directory)
        worst = ", ".join(f"{title} ({ranking.trust[seed]:.2f})" for title, seed in zip(titles, doubted, strict=False))
        logger.info(f"Doubtful seeds: {len(doubted):,} of {len(ranking.seeds):,}. Least trusted: {worst}.")


def describe_labelling(result: "Labelling", directory: Directory) -> None:
    """Say how many nodes were labelled and how well, and which labels are doubted."""
    blank = pd.isna(result.labels)
    unreached = blank & ~result.probabilities.any(axis=1)
    lines = [f"Nodes labelled: {(~blank & ~result.given).sum():,}, in {len(result.classes):,} classes."]
    if unreached.any():
        lines.append(f"Unanswered, having no path to a label: {unreached.sum():,}.")
    if unsure := (blank & ~unreached).sum():
        lines.append(f"Unanswered, being too uncertain: {unsure:,}.")
    if result.accuracy is not None:
        lines.append(f"Estimated accuracy: {result.accuracy}.")
    logger.info(" ".join(lines))
    if doubted := sorted(result.likelier, key=result.trust.__getitem__):
        pairs = zip(_titles(doubted[:NAMED], directory), doubted, strict=False)
        worst = ", ".join(f"{title} (likelier {result.likelier[node]})" for title, node in pairs)
        logger.info(f"Doubtful labels: {len(doubted):,} of {result.given.sum():,}. Least trusted: {worst}.")
