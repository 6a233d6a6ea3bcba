"""Rank or label a network or a table from a few labels, some of them wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from propagule.errors import ConvergenceWarning, InputError, PropaguleWarning

if TYPE_CHECKING:
    from propagule.engine.threads import use_threads as use_threads
    from propagule.estimator import GraphClassifier as GraphClassifier
    from propagule.evaluation.api import evaluate as evaluate
    from propagule.evaluation.result import Evaluation as Evaluation
    from propagule.files.graphs import read_graph as read_graph
    from propagule.graph.graph import Graph as Graph
    from propagule.graph.planted import planted_graph as planted_graph
    from propagule.labelling.api import classify as classify
    from propagule.labelling.result import Labelling as Labelling
    from propagule.ranking.api import rank as rank
    from propagule.ranking.api import rank_many as rank_many
    from propagule.ranking.result import Ranking as Ranking
    from propagule.suggestion.api import suggest as suggest

# Each name is imported on first use, so that `import propagule` and `--help` load nothing heavy.
_HOMES = {
    "Evaluation": "evaluation.result",
    "Graph": "graph.graph",
    "GraphClassifier": "estimator",
    "Labelling": "labelling.result",
    "Ranking": "ranking.result",
    "classify": "labelling.api",
    "evaluate": "evaluation.api",
    "planted_graph": "graph.planted",
    "rank": "ranking.api",
    "rank_many": "ranking.api",
    "read_graph": "files.graphs",
    "suggest": "suggestion.api",
    "use_threads": "engine.threads",
}
__all__ = ["ConvergenceWarning", "InputError", "PropaguleWarning"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'propagule' has no attribute {name!r}")
    return getattr(import_module(f"propagule.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
