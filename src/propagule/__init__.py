"""Rank or label a network or a table from a few labels, some of them wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from propagule.errors import ConvergenceWarning, InputError, PropaguleWarning

if TYPE_CHECKING:
    from propagule.api.classify import classify as classify
    from propagule.api.estimators.classifier import GraphClassifier as GraphClassifier
    from propagule.api.estimators.regressor import GraphRegressor as GraphRegressor
    from propagule.api.labelling import Labelling as Labelling
    from propagule.api.predictor import Predictor as Predictor
    from propagule.api.predictor import load_model as load_model
    from propagule.api.rank import rank as rank
    from propagule.api.rank import rank_many as rank_many
    from propagule.api.ranking import Ranking as Ranking
    from propagule.api.regress import Regression as Regression
    from propagule.api.regress import regress as regress
    from propagule.api.tag import Tagging as Tagging
    from propagule.api.tag import tag as tag
    from propagule.engine.threads import use_threads as use_threads
    from propagule.evaluation.api import evaluate as evaluate
    from propagule.evaluation.result import Evaluation as Evaluation
    from propagule.graph.graph import Graph as Graph
    from propagule.graph.planted import planted_graph as planted_graph
    from propagule.io.inputs.graphs import read_graph as read_graph
    from propagule.suggestion.api import suggest as suggest

# Each name is imported on first use, so that `import propagule` and `--help` load nothing heavy.
_HOMES = {
    "Evaluation": "evaluation.result",
    "Graph": "graph.graph",
    "GraphClassifier": "api.estimators.classifier",
    "GraphRegressor": "api.estimators.regressor",
    "Labelling": "api.labelling",
    "Predictor": "api.predictor",
    "Ranking": "api.ranking",
    "Regression": "api.regress",
    "Tagging": "api.tag",
    "classify": "api.classify",
    "evaluate": "evaluation.api",
    "load_model": "api.predictor",
    "planted_graph": "graph.planted",
    "rank": "api.rank",
    "rank_many": "api.rank",
    "read_graph": "io.inputs.graphs",
    "regress": "api.regress",
    "suggest": "suggestion.api",
    "tag": "api.tag",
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
