"""The public function for comparing methods."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.classify import METHODS as LABELLERS
from propagule.api.known.leaks import without_leaks
from propagule.api.known.seeds import seed_rows
from propagule.api.known.tags import GivenTags
from propagule.api.known.tasks import given_for
from propagule.api.known.values import GivenValues
from propagule.api.rank import METHODS as RANKERS
from propagule.errors import InputError
from propagule.evaluation.draws import Draw
from propagule.evaluation.jobs import LabellingJob, RankingJob, labelling_job, ranking_job, recovery_job
from propagule.evaluation.result import Evaluation
from propagule.evaluation.targets import NumbersJob, PooledJob, TagsJob
from propagule.graph.checks import checked
from propagule.graph.graph import Graph
from propagule.ids import as_index, locate, unknown_message
from propagule.options import chosen_options
from propagule.progress import quietly, stage

Job = LabellingJob | RankingJob | NumbersJob | TagsJob
Methods = dict[str, dict[str, Any]]

# Labels on a minority of nodes are all that the user has, and showing most of them comes closest to the real run.
SHOWN_SHARE = 0.8
# Labels on most nodes are a truth to test against, and the question is what a few of them would have bought.
SHOWN_COUNT = 10
# The same for numbers and tags, which have no classes to count by.
SHOWN_IN_ALL = 200


def evaluate(
    graph: Graph,
    *,
    labels: Any = None,
    seeds: Any = None,
    task: str | None = None,
    methods: str | Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
    positive: Any = None,
    known: float | Sequence[float] | None = None,
    wrong: float | Sequence[float] = 0.0,
    draws: int | Iterable[Collection[Any]] = 10,
    random_state: int = 0,
) -> Evaluation:
    """Compare methods by hiding known labels or seeds, over repeated draws that all the methods share.

    Parameters
    ----------
    graph
        The data.
    labels
        Known labels, as for `classify`, `regress` or `tag`. On classes, labelling methods are compared, unless
        `positive` is given or `methods` names a ranking method.
    seeds
        Instead of labels, seeds as for `rank`. Ranking methods are compared on how they recover held-out ones.
    task
        What the labels are: "classes", "numbers" or "tags". By default classes, unless `classify` would refuse them.
    methods
        Names, or a mapping from a title to arguments such as {"method": "laplacian", "mu": 10}. By default,
        all the methods of the job.
    positive
        The class to rank. Without it, ranking methods take the classes in turn, one a draw.
    known
        How many labels of each class are shown or, if below 1, what share. A list makes a sweep. The default
        is 0.8, or 10 where more than half the nodes are labelled. Numbers and tags are counted in all, and
        then 200 are shown, or 80% if that is fewer.
    wrong
        The share of the shown labels or seeds that are made wrong. A list makes a sweep.
    draws
        The number of draws, or the ids to show in each. A draw that repeats an earlier one is dropped.
    random_state
        The seed of the draws.

    Returns
    -------
    An `Evaluation`: each method's measures in each draw, with a summary and paired tests.

    Examples
    --------
    >>> import propagule as pg
    >>> graph, classes = pg.planted_graph((50, 50), within=10, between=1)
    >>> evaluation = pg.evaluate(graph, labels=classes, methods=["poisson"], known=[1, 5])
    >>> evaluation.to_frame()["known"].tolist()
    [1.0, 5.0]
    """
    _check_whole("random_state", random_state, 0)
    named = None if methods is None else _named(methods)
    graph = checked(graph, keyed=[labels], listed=[seeds])
    job = _job(graph, labels, seeds, task, named, positive, random_state)
    chosen = _methods(job, named)
    shares = _values("wrong", wrong, "shares from 0 to below 1, such as 0.3", lambda value: 0 <= value < 1)
    selections, showing = _selections(job, known, draws, random_state)
    runs, curves = [], []
    total = len(shares) * len(chosen) * sum(map(len, selections.values()))
    with stage("Evaluating", total) as advance, quietly():
        for setting, draw in _draws(job, selections, shares, random_state):
            if draw is not None:
                for title, options in chosen.items():
                    measures, curve = job.measure(draw, options)
                    runs.append({"method": title, **setting, **measures})
                    curves.append(curve)
            advance(len(chosen))
    return Evaluation(job.task, pd.DataFrame(runs), np.array(curves), f"{job.subject} {showing}{_caution(job)}")


def _job(
    graph: Graph, labels: Any, seeds: Any, task: str | None, named: Methods | None, positive: Any, seed: int
) -> Job:
    if (labels is None) == (seeds is None):
        raise InputError("Give either labels or seeds to evaluate on, and not both.")
    if seeds is not None:
        if positive is not None:
            raise InputError("positive chooses a class among labels, and would be ignored with seeds. Leave it out.")
        if task is not None:
            raise InputError("task says what the labels are, and would be ignored with seeds. Leave it out.")
        rows, weights = seed_rows(graph.nodes, seeds)
        return recovery_job(without_leaks(graph, rows), rows, weights)
    # Leaks are sought with all the labels, since a column that is filled on the hidden rows too looks harmless.
    given = given_for(graph.nodes, labels, task, complete=True)
    if isinstance(given, GivenValues | GivenTags):
        if positive is not None:
            raise InputError("positive chooses a class, and would be ignored with numbers or tags. Leave it out.")
        truth, count = given[1], len(given.rows)
        if (truth == truth[:1]).all():
            raise InputError("Evaluating needs labels that differ. Add some.")
        if isinstance(given, GivenValues):
            return NumbersJob(given.guarded(graph), given.rows, truth, f"Predictions were judged on {count:,} values.")
        subject = f"Tagging was judged on {count:,} nodes with {len(given.classes):,} tags."
        return TagsJob(given.guarded(graph), given.rows, truth, subject)
    graph = without_leaks(graph, given.rows, given.codes, given.classes)
    names = {options["method"] for options in (named or {}).values()}
    rankers, labellers = names & (RANKERS.keys() - LABELLERS.keys()), names & (LABELLERS.keys() - RANKERS.keys())
    if rankers and labellers:
        raise InputError(f"{min(rankers)} ranks and {min(labellers)} labels. Evaluate the two jobs apart.")
    if positive is not None or rankers:
        return ranking_job(graph, given, positive, seed)
    return labelling_job(graph, given)


def _named(methods: Any) -> Methods:
    """Each method's title, and its arguments."""
    if not isinstance(methods, Mapping):
        methods = {name: {"method": name} for name in ([methods] if isinstance(methods, str) else methods)}
    if not methods or not all(isinstance(options, Mapping) for options in methods.values()):
        raise InputError(
            'methods must hold at least one name, or map titles to arguments: {"mine": {"method": "poisson"}}.'
        )
    # A title that is a method's name needs no second mention.
    return {str(title): {"method": title, **options} for title, options in methods.items()}


def _methods(job: Job, named: Methods | None) -> Methods:
    """The methods to run, checked before any of the long work."""
    table: Mapping[str, Collection[str]] = job.methods
    if named is None:
        # The papers' rankers refuse seeds of unequal weight.
        weighted = isinstance(job, RankingJob) and job.weights is not None
        return _named(["auto", "pagerank"] if weighted else list(table))
    for options in named.values():
        if options.get("negatives") is not None:
            raise InputError("negatives would tell a method about nodes on which it is judged. Leave them out.")
        if unknown := options.keys() - {"method"}.union(*table.values()):
            raise InputError(f"No method of this job takes {', '.join(map(str, unknown))}. Leave it out.")
        chosen_options(methods=table, **options)
    return named


def _selections(job: Job, known: Any, draws: Any, seed: int) -> tuple[dict[float, list[np.ndarray]], str]:
    """For each value of `known`, the rows that each draw shows; and the same in words."""
    if isinstance(draws, Iterable) and not isinstance(draws, str):
        if known is not None:
            raise InputError("These draws already say which labels are shown, so known would be ignored. Leave it out.")
        own = [_rows(job.graph, ids) for ids in draws]
        _check_whole("The number of draws", len(own), 1)
        classes = len(job.groups) if isinstance(job, LabellingJob) else 1
        return {max(1.0, float(np.mean([len(rows) for rows in own])) / classes): own}, "The draws were given."
    _check_whole("draws", draws, 1)
    if known is None and isinstance(job, PooledJob):
        plenty = len(job.rows) > max(len(job.graph) / 2, SHOWN_IN_ALL / SHOWN_SHARE)
        known = SHOWN_IN_ALL if plenty else SHOWN_SHARE
    elif known is None and not isinstance(job, PooledJob):
        labelled = (job.codes >= 0 if isinstance(job, LabellingJob) else job.judged).mean()
        known = SHOWN_COUNT if job.task != "seeds" and labelled > 0.5 else SHOWN_SHARE
    amounts = _values(
        "known", known, "whole numbers, or shares below 1", lambda value: value > 0 and (value < 1 or value % 1 == 0)
    )
    words = " or ".join(f"{amount:.0%}" if amount < 1 else f"{amount:g}" for amount in amounts)
    whole = {"labelling": "each class", "ranking": "the class", "seeds": "the seeds"}.get(job.task, "them")
    short = " Where there were too few, it showed all but one." * any(
        1 < len(rows) <= max(amounts) for rows in job.groups
    )
    selections = {amount: [job.select(amount, number, seed) for number in range(draws)] for amount in amounts}
    return selections, f"Each draw showed {words} of {whole} and hid the rest.{short}"


def _draws(
    job: Job, selections: dict[float, list[np.ndarray]], shares: list[float], seed: int
) -> Iterator[tuple[dict[str, float], Draw | None]]:
    """Each setting's draws, with None for a repeat: counting it twice would make the tests overconfident."""

    def make(rows: np.ndarray, wrong: float, number: int) -> Draw:
        return job.draw(rows, wrong, number, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[number])))

    for shown in selections.values():  # An impossible setting fails before the long work.
        make(shown[0], max(shares), 0)
    for known, shown in selections.items():
        for wrong in shares:
            seen = set()
            for number, rows in enumerate(shown):
                draw = make(rows, wrong, number)
                yield {"known": known, "wrong": wrong, "draw": number}, None if draw.key in seen else draw
                seen.add(draw.key)


def _caution(job: Job) -> str:
    """Draws reuse the same labels, so their spread leaves out the luck of which nodes were labelled at all."""
    count = sum(map(len, job.groups))
    if count >= 100:
        return ""
    if job.task == "numbers":
        return f" With only {count} to judge by, the figures may be far off on other nodes."
    # Two standard errors of a proportion, at its widest.
    return f" With only {count} to judge by, a rate may be off by {min(count**-0.5, 0.5):.2f} on other nodes."


def _rows(graph: Graph, ids: Any) -> np.ndarray:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InputError("draws must be a number, or a list of collections of ids such as [[0, 5], [1, 7]].")
    rows = locate(graph.nodes, ids)
    if (rows < 0).any():
        raise InputError(unknown_message("ids in a draw", as_index(ids)[rows < 0], graph.nodes))
    if not len(rows):
        raise InputError("A draw is empty. List the ids whose labels it shows.")
    return np.unique(rows)


def _values(name: str, given: Any, kind: str, sound: Any) -> list[float]:
    """The distinct values of a setting that may be swept."""
    values = np.atleast_1d(given)
    if values.ndim > 1 or not values.size or values.dtype.kind not in "iuf" or not all(map(sound, values.tolist())):
        raise InputError(f"{name} takes {kind}, not {given!r}.")
    return list(dict.fromkeys(values.astype(float).tolist()))


def _check_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
