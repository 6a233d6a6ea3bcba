"""The option --save-model, which every command that fits has."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from propagule.cli.options import OUTPUT
from propagule.cli.outcome import Writer
from propagule.errors import InputError

if TYPE_CHECKING:
    from propagule import Graph


def add_saving(add: Any) -> None:
    """Add the option to a group."""
    add("--save-model", **OUTPUT, help="also write a .npz file with which `predict` answers for new rows")


def check_saving(options: Namespace, graph: "Graph") -> None:
    """Refuse, before the fit, a model that could not be saved after it."""
    if options.save_model is None:
        return
    from propagule.api.predictor import check_savable

    if options.save_model.suffix != ".npz":
        raise InputError(f"Cannot write {options.save_model}: a model is saved as .npz.")
    if getattr(options, "scores", None):
        raise InputError("A ranking from scores saves no model, since new rows would need scores too. Try regress.")
    check_savable(graph, getattr(options, "method", "auto"))


def model_file(options: Namespace, result: Any) -> dict[str, Writer]:
    """The writer of the model, if one is wanted. It is learnt now, where Ctrl-C can abandon that."""
    if options.save_model is None:
        return {}
    from propagule.api.predictor import predictor_of

    predictor = predictor_of(result)
    predictor.embedding = options.embedding or predictor.embedding
    _ = predictor.schema
    return {"save_model": predictor.save}
