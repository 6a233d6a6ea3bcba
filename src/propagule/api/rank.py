"""The public functions for ranking."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from propagule.api.explanation import Explainer
from propagule.api.known.leaks import without_leaks
from propagule.api.known.seeds import named_seeds, negative_rows, seed_rows, seed_sets_in
from propagule.api.paths import Route
from propagule.api.published import edges_or_neighbours, without_guessed_links
from propagule.api.ranking import Ranking
from propagule.engine.threads import parallel_map, spans
from propagule.errors import InputError
from propagule.graph.checks import checked
from propagule.graph.graph import Graph
from propagule.graph.layers import Layer, largest_unit
from propagule.graph.views import default_edges
from propagule.ids import few
from propagule.members.mix import leak_of
from propagule.members.seed_walks import SeedWalks
from propagule.members.seeds import Seeds
from propagule.model.fit import Model
from propagule.model.significance import DegreeNull
from propagule.model.targets.seeds.columns import counted_columns
from propagule.model.targets.seeds.scoring import fit_seeds, reached
from propagule.model.targets.seeds.target import Blend
from propagule.neighbours.weights import self_tuned
from propagule.options import check_fraction, chosen_options
from propagule.progress import advise, stage
from propagule.published.diffusion import diffusion
from propagule.published.epidemic import epidemic
from propagule.published.pagerank import directed_pagerank, pagerank

# The options that each method takes.
METHODS = {"auto": ("negatives", "trust_all"), "diffusion": ("threshold",), "epidemic": (), "pagerank": ("damping",)}
# Lists of seeds are ranked together, up to this many and up to this many scores.
BATCH_LISTS, BATCH_SCORES = 8, 2_000_000
# A list is refused if it has more than so many seeds, and also more than this share of the nodes.
MOST_SEEDS, MOST_SHARE = 100, 0.25

# Seeds whose p-value is above this get a warning.
LEVEL = 0.1
NO_CANDIDATE = (
    "the seeds reach no node that is not a seed or a negative. Check that the edges include theirs, and that no "
    "minimum weight cut them."
)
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
    """Rank every node by how much it resembles a few seeds, or by its own and its neighbours' scores.

    Parameters
    ----------
    graph
        The nodes, with their edges or their columns or both.
    seeds
        A collection of ids, or a mapping from id to weight. Some may be wrong.
    method
        "auto" has nothing to tune. It learns which layers, directions, weights and columns count, and discounts the
        seeds that do not fit the rest. The others are "pagerank", and Galstyan and Cohen's "diffusion" and "epidemic".
    scores
        In place of seeds, a number of any sign for many nodes: a Series or a mapping keyed by id, or a sequence in
        node order. High ones lead, unless the Series has a name such as "pvalue" or "padj". Every node is ranked.
    negatives
        For "auto": ids that are known not to belong.
    trust_all
        For "auto": doubt no seed.
    damping
        For "pagerank": the chance that a walk goes on. The default is 0.85.
    threshold
        For "diffusion": the mean score at which to stop. The default is 0.9.

    Returns
    -------
    A `Ranking`: each node's score, the trust in each seed, and the reasons.

    Examples
    --------
    >>> graph = Graph.from_edges([("a", "b"), ("b", "c"), ("c", "d")])
    >>> rank(graph, ["a"]).to_frame().node.tolist()
    ['b', 'c', 'd', 'a']
    """
    options = _options(method, negatives, trust_all, damping, threshold)
    nodes = checked(graph, keyed=[scores], listed=[seeds, negatives]).nodes
    if (seeds is None) == (scores is None):
        raise InputError("Give either seeds, which are a few nodes, or scores, which are a number for many.")
    if scores is not None:
        if method != "auto" or options:
            raise InputError(f"Only the plain default ranks scores. Leave out {next(iter(options), 'method')}.")
        from propagule.api.scores import rank_scores  # It loads SciPy's optimiser, which seeds do without.

        return rank_scores(graph, scores)
    listed = Seeds.of(nodes, seed_rows(nodes, seeds), negative_rows(nodes, negatives))
    if _too_many(listed, graph):
        raise InputError(
            f"The seeds are {len(listed.rows):,} of the {len(nodes):,} nodes, and seeds get no rank. If each has a "
            "score, pass them with --scores, or rank(graph, scores=...). Otherwise keep the surest tenth of the graph."
        )
    (ranking,), incoherent = _rank_lists(graph, [listed], method, options)
    if not ranking.candidates.any():
        raise InputError(f"There is nothing to rank: {NO_CANDIDATE}")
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
    """Rank once for each of many sets of seeds, sharing the work that does not depend on them.

    Parameters
    ----------
    graph
        The nodes, with their edges or their columns or both.
    seed_sets
        A mapping from names to seeds, or a data frame with the columns node and set, and perhaps weight.
    method, negatives, trust_all, damping, threshold
        As in `rank`. They hold for every set.

    Returns
    -------
    Each set's `Ranking`, by name. A set with no seed in the graph, too many seeds or no candidate is left out,
    with a warning.
    """
    options = _options(method, negatives, trust_all, damping, threshold)
    nodes = checked(graph, listed=[*seed_sets_in(seed_sets).values(), negatives]).nodes
    lists = named_seeds(nodes, seed_sets, negative_rows(nodes, negatives))
    if large := [name for name, seeds in lists.items() if _too_many(seeds, graph)]:
        cause = f"{len(large):,} of the sets ({few(large)}) each cover over a quarter of the graph"
        if len(large) == len(lists):
            raise InputError(f"{cause}, and seeds get no rank. Keep the surest tenth of the graph, or rank by scores.")
        advise(f"{cause}, and are left out.")
        lists = {name: seeds for name, seeds in lists.items() if name not in large}
    rankings, incoherent = _rank_lists(graph, list(lists.values()), method, options)
    names = list(lists)
    empty = [name for name, ranking in zip(names, rankings, strict=True) if not ranking.candidates.any()]
    if len(empty) == len(names):
        raise InputError(f"There is nothing to rank for any set: {NO_CANDIDATE}")
    if empty:
        advise(f"Left out {len(empty):,} of the sets ({few(empty)}), which have nothing to rank: {NO_CANDIDATE}")
    if incoherent:
        sample = few([names[index] for index in incoherent])
        advise(f"In {len(incoherent):,} of {len(names):,} sets ({sample}) the seeds {INCOHERENT}")
    return {name: ranking for name, ranking in zip(names, rankings, strict=True) if ranking.candidates.any()}


def _too_many(seeds: Seeds, graph: Graph) -> bool:
    return len(seeds.rows) > max(MOST_SEEDS, MOST_SHARE * len(graph))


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
    lists = [replace(seeds, may_be_wrong="trust_all" not in options) for seeds in lists]
    if len(lists) > 1:
        # Once it has freed a block this large, glibc reuses one list's memory for the next. Otherwise it hands that
        # back to the system, and a fifth of the time goes to page faults.
        np.empty(30_000_000, np.uint8)
    with stage("Ranking", len(lists)) as advance:

        def run(seeds: Seeds) -> Ranking:
            ranking = _default(graph, seeds)
            advance(1)
            return ranking

        # The first list builds the views that the others share.
        rankings = [run(lists[0]), *parallel_map(run, lists[1:], most=max(1, BATCH_SCORES // len(graph)))]
    return rankings, [index for index, ranking in enumerate(rankings) if (ranking.p_value or 0) > LEVEL]


def _default(graph: Graph, seeds: Seeds) -> Ranking:
    graph = without_leaks(graph, seeds.marked)
    candidates = _candidates(graph, seeds, reached(graph, seeds))
    if not candidates.any():
        return Ranking(graph.nodes, np.zeros(len(graph)), "auto", seeds.rows, candidates)
    model, scores = fit_seeds(graph, seeds)
    verdict = model.blend.verdict
    trust = verdict.trust if seeds.doubted else np.ones(len(seeds.rows))
    return Ranking(
        graph.nodes,
        scores,
        "auto",
        seeds.rows,
        candidates,
        dict(zip(graph.nodes[seeds.rows].tolist(), trust.tolist(), strict=True)),
        _explainer(model, seeds.rows, seeds.weights * trust),
        model.evidence,
        verdict.chance if seeds.doubted else None,
        null=DegreeNull(default_edges(graph), graph.sides, seeds.rows, seeds.weights),
        model=model,
    )


def _explainer(model: Model[Blend], seeds: np.ndarray, strengths: np.ndarray) -> Explainer:
    """It walks on the layers that the model kept. One that counts only by its shared neighbours is walked as it is."""
    walks = model.members[0]
    assert isinstance(walks, SeedWalks)
    mix = walks.mix
    routes: dict[Layer | str, Route] = {}
    for channel, edges, factor in zip(mix.channels, mix.engines, mix.factors.tolist(), strict=True):
        route = routes.setdefault(key := channel.layer or channel.name, Route(edges, factor, channel.layer))
        routes[key] = route._replace(factor=max(route.factor, factor))
    kept = [route for route in routes.values() if route.factor]
    columns = None if model.graph.features is None else partial(counted_columns, model)
    return Explainer(kept, seeds, strengths, leak=leak_of(mix.channels, mix.factors), columns=columns)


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
    graph = without_guessed_links(graph)
    (engine,) = edges_or_neighbours(graph, self_tuned, [10])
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
    routes = [Route(layer.edges, layer.unit / largest_unit(graph.layers), layer) for layer in graph.layers] or [
        Route(engine)
    ]
    for seeds, (scores, answered) in zip(lists, results, strict=True):
        candidates = _candidates(graph, seeds, answered)
        explainer = Explainer(routes, seeds.rows, seeds.weights, options.get("damping", Explainer.damping))
        null = DegreeNull(engine, graph.sides, seeds.rows, seeds.weights)
        rankings.append(
            Ranking(graph.nodes, np.ascontiguousarray(scores), method, seeds.rows, candidates, {}, explainer, null=null)
        )
    return rankings
