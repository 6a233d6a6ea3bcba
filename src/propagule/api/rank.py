"""The public functions for ranking."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from propagule.api.explanation import Explainer
from propagule.api.ranking import Ranking
from propagule.api.seeds import named_seeds, negative_rows, seed_rows
from propagule.engine.protocol import Engine
from propagule.engine.threads import parallel_map, spans
from propagule.errors import InputError
from propagule.graph.graph import Graph, checked
from propagule.ids import few
from propagule.model.significance import DegreeNull
from propagule.neighbours.weights import self_tuned
from propagule.options import check_fraction, chosen_options
from propagule.progress import advise, stage
from propagule.published.diffusion import diffusion
from propagule.published.epidemic import epidemic
from propagule.published.pagerank import directed_pagerank, pagerank
from propagule.ranking.auto import AutoRanker, Verdict
from propagule.ranking.coherence import LEVEL
from propagule.ranking.seeds import Seeds

# The options that each method takes.
METHODS = {"auto": ("negatives", "trust_all"), "diffusion": ("threshold",), "epidemic": (), "pagerank": ("damping",)}
# Lists of seeds are scored together, up to this many and up to this many scores.
BATCH_LISTS, BATCH_SCORES = 8, 2_000_000
# A list is refused if it has more than so many seeds, and also more than this share of the nodes.
MOST_SEEDS, MOST_SHARE = 100, 0.25

INCOHERENT = (
    "hang together no better than random nodes of like degree, so the ranking is less certain. Check the list, and "
    "that the graph links what the seeds have in common. If each seed stands for a group of its own, set trust_all."
)


def rank(
    graph: Graph,
    seeds: Any = None,
    method: str = "auto",
    *,
    scores: Any = None,
    negatives: Any = None,
    trust_all: bool = False,
    damping: float | None = None,
    threshold: float | None = None,
) -> Ranking:
    """Rank every node by how much it resembles the `seeds`: a collection of ids, or a mapping from id to weight.

    The method "auto" needs no tuning, and discounts the seeds that do not fit the rest unless `trust_all` is set.
    `negatives` are ids known not to belong, which push their surroundings down. The other methods are "pagerank" with
    its `damping` (0.85), and Galstyan and Cohen's "epidemic", and "diffusion" with its `threshold` (0.9).

    In place of seeds, `scores` is a number for many nodes, of any sign and perhaps with gaps: a Series or a mapping
    keyed by id, or a sequence in node order. High ones lead, unless the Series has a name such as "pvalue" or "padj".
    Every node is then ranked, by its own score and by its neighbours' as far as they prove to be alike.

    >>> graph = Graph.from_edges([("a", "b"), ("b", "c"), ("c", "d")])
    >>> rank(graph, ["a"]).to_frame().node.tolist()
    ['b', 'c', 'd', 'a']
    """
    options = _options(method, negatives, trust_all, damping, threshold)
    nodes = checked(graph).nodes
    if (seeds is None) == (scores is None):
        raise InputError("Give either seeds, which are a few nodes, or scores, which are a number for many.")
    if scores is not None:
        if method != "auto" or options:
            raise InputError(f"Only the plain default ranks scores. Leave out {next(iter(options), 'method')}.")
        from propagule.api.scores import rank_scores  # It loads SciPy's optimiser, which seeds do without.

        return rank_scores(graph, scores)
    listed = Seeds.of(nodes, seed_rows(nodes, seeds), negative_rows(nodes, negatives))
    if len(listed.rows) > max(MOST_SEEDS, MOST_SHARE * len(nodes)):
        raise InputError(
            f"The seeds are {len(listed.rows):,} of the {len(nodes):,} nodes, and seeds get no rank. If each has a "
            "score, pass them with --scores, or rank(graph, scores=...). Otherwise keep the surest tenth of the graph."
        )
    (ranking,), incoherent = _rank_lists(graph, [listed], method, options)
    if incoherent:
        advise(f"The seeds {INCOHERENT}")
    return ranking


def rank_many(
    graph: Graph,
    seed_sets: Any,
    method: str = "auto",
    *,
    negatives: Any = None,
    trust_all: bool = False,
    damping: float | None = None,
    threshold: float | None = None,
) -> dict[Hashable, Ranking]:
    """One ranking for each set of seeds, as `rank` would give it. The options hold for every set.

    `seed_sets` maps names to seeds, or is a data frame with the columns node and set, and perhaps weight. A set with
    no seed in the graph is left out, with a warning.
    """
    options = _options(method, negatives, trust_all, damping, threshold)
    nodes = checked(graph).nodes
    lists = named_seeds(nodes, seed_sets, negative_rows(nodes, negatives))
    rankings, incoherent = _rank_lists(graph, list(lists.values()), method, options)
    names = list(lists)
    if incoherent:
        sample = few([names[index] for index in incoherent])
        advise(f"In {len(incoherent):,} of {len(names):,} sets ({sample}) the seeds {INCOHERENT}")
    return dict(zip(names, rankings, strict=True))


def _options(method: str, negatives: Any, trust_all: bool, damping: Any, threshold: Any) -> dict[str, Any]:
    check_fraction("damping", damping)
    check_fraction("threshold", threshold)
    return chosen_options(
        method, METHODS, negatives=negatives, trust_all=trust_all or None, damping=damping, threshold=threshold
    )


def _rank_lists(
    graph: Graph, lists: list[Seeds], method: str, options: Mapping[str, Any]
) -> tuple[list[Ranking], list[int]]:
    """A ranking for each list, and the positions of the lists that deserve a warning."""
    batches = [lists[span] for span in spans(len(lists), min(BATCH_LISTS, BATCH_SCORES // len(graph)))]
    if method != "auto":
        return [ranking for batch in batches for ranking in _published(graph, batch, method, options)], []
    ranker = graph.derived(AutoRanker, lambda: AutoRanker(_default_edges(graph), graph.sides))
    trust_all = "trust_all" in options
    rankings, chances = [], []
    with stage("Ranking", len(lists)) as advance:
        for batch in batches:
            verdicts = parallel_map(lambda seeds: ranker.judge(seeds, trust_all), batch)
            for verdict, (scores, reached) in zip(verdicts, ranker.score(verdicts), strict=True):
                rankings.append(_judged(graph, ranker.whole.engine, verdict, scores, reached))
                chances.append(verdict.chance)
            advance(len(batch))
    return rankings, [index for index, chance in enumerate(chances) if chance is not None and chance > LEVEL]


def _default_edges(graph: Graph) -> Engine:
    if graph.features is None and graph.edges is not None:
        return graph.edges
    # Imported here because ranking an edge list needs none of it.
    from propagule.ranking.features import joined_edges

    return joined_edges(graph)


def _judged(graph: Graph, engine: Engine, verdict: Verdict, scores: np.ndarray, reached: np.ndarray) -> Ranking:
    seeds = verdict.seeds
    strengths = seeds.weights * verdict.trust
    candidates = _candidates(graph, seeds, reached | (graph.features is not None))
    if graph.features is not None and len(rows := np.flatnonzero(candidates & ~reached)):
        from propagule.ranking.features import score_unreached

        points = graph.features.compact.points
        scores[rows] = scores[scores > 0].min() * score_unreached(points, seeds.rows, strengths, rows)
    trust = dict(zip(graph.nodes[seeds.rows].tolist(), verdict.trust.tolist(), strict=True))
    explainer = Explainer(engine, seeds.rows, strengths)
    null = DegreeNull(engine, graph.sides, seeds.rows, seeds.weights)
    return Ranking(
        graph.nodes, scores, "auto", seeds.rows, candidates, trust, explainer, p_value=verdict.chance, null=null
    )


def _candidates(graph: Graph, seeds: Seeds, answered: np.ndarray) -> np.ndarray:
    """The nodes with an answer that the user did not mark. In a bipartite graph they are of the seeds' kind."""
    candidates = answered.copy() if graph.sides is None else answered & np.isin(graph.sides, graph.sides[seeds.rows])
    candidates[seeds.marked] = False
    return candidates


def _published(graph: Graph, lists: list[Seeds], method: str, options: Mapping[str, Any]) -> list[Ranking]:
    if method != "pagerank" and any(np.ptp(seeds.weights) > 0 for seeds in lists):
        raise InputError(
            f"The method {method} would ignore the seeds' weights. Leave them out, or use auto or pagerank."
        )
    (engine,) = graph.edges_or_neighbours(self_tuned, [10])
    starts = np.zeros((len(graph), len(lists)))
    for column, seeds in enumerate(lists):
        starts[seeds.rows, column] = seeds.weights
    if method == "pagerank":
        arrows = graph.arrows
        solved = directed_pagerank(*arrows, starts, **options) if arrows else pagerank(engine, starts, **options)
        results = list(zip(*(block.T for block in solved), strict=True))
    else:
        run: Any = diffusion if method == "diffusion" else epidemic
        results = [run(engine, np.ascontiguousarray(start), **options) for start in starts.T]
    rankings = []
    for seeds, (scores, reached) in zip(lists, results, strict=True):
        candidates = _candidates(graph, seeds, reached)
        explainer = Explainer(engine, seeds.rows, seeds.weights, options.get("damping", Explainer.damping))
        null = DegreeNull(engine, graph.sides, seeds.rows, seeds.weights)
        rankings.append(
            Ranking(graph.nodes, np.ascontiguousarray(scores), method, seeds.rows, candidates, {}, explainer, null=null)
        )
    return rankings
