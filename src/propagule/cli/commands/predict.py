"""`propagule predict`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import propagule
from propagule.cli.options import COLUMN, INPUT, add_output, add_reading_text, column_or_none, given
from propagule.cli.outcome import GLIMPSE, Outcome
from propagule.errors import InputError
from propagule.progress import advise, logger

if TYPE_CHECKING:
    from propagule import Predictor
    from propagule.io.inputs.dataset import Dataset

PURPOSE = "answer for new rows with a saved model"
USAGE = "--model FILE --features FILE"
# The model says how to read the rows, so the usual options for data do not apply.
OWN_DATA = True
# A row with less familiarity has lost most of its certainty.
UNFAMILIAR = 0.5


def add_options(command: ArgumentParser) -> None:
    """All the options of this command."""
    add = command.add_argument_group("data").add_argument
    add("--model", **INPUT, required=True, help="a file from --save-model")
    add("--features", **INPUT, required=True, help="the new rows, with the columns that the model was fitted on")
    add("--rows", **INPUT, help="a table of ids or text, in the order of a matrix of features")
    add("--id-column", **COLUMN, type=column_or_none, help="the rows' ids, or 'none' (default: as in the fit)")
    add_reading_text(command)
    add = add_output(command, report=False)
    add("--min-confidence", type=float, metavar="X", help="classes: leave less certain rows unanswered")
    add("--probabilities", action="store_true", help="classes and tags: add a column for each")
    add("--keep-columns", action="store_true", help="add the columns of the features or rows")


def run(options: Namespace) -> Outcome:
    """Answer for every new row. A ranking comes best first, and any other answers in the order of the rows."""
    from propagule.cli.findings import with_own_columns

    model = propagule.load_model(options.model)
    data, rows = _read(options, model)
    table = model.predict(rows, probabilities=options.probabilities, min_confidence=options.min_confidence)
    table["node"] = data.nodes
    logger.info(f"Rows answered, by a model of {model.target}: {(table['familiarity'] > 0).sum():,} of {len(table):,}.")
    if far := (table["familiarity"] < UNFAMILIAR).sum():
        advise(
            f"Rows unlike any that the model was fitted on, whose answers say little: {far:,}. See the column "
            "familiarity. Check their units, or fit again with them."
        )
    shown = [name for name in table.columns if not name.startswith("p_")]
    if options.keep_columns:
        table = with_own_columns(table, data, options.output)
    if model.target == "seeds":
        table = table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return Outcome(table, table[shown].head(GLIMPSE))


def _read(options: Namespace, model: "Predictor") -> tuple["Dataset", Any]:
    """The files, and the new rows with their cells as written: the model's schema says what those mean."""
    import pyarrow as pa

    from propagule.cli.inputs import spare_typed_labels
    from propagule.io.formats.matrices import MATRICES
    from propagule.io.inputs.dataset import Dataset
    from propagule.io.inputs.sources import Sources
    from propagule.io.opening import extension
    from propagule.tables.schema import FEATURE_ROLES

    settings = given(options, "id_column", "keep_columns")
    if extension(options.features) in (*MATRICES, ".h5ad"):
        embedding = model.embedding if extension(options.features) == ".h5ad" else None
        data = Dataset(Sources(features=options.features, rows=options.rows, embedding=embedding, **settings))
        spare_typed_labels(options, data)
        return data, data.values
    if options.rows:
        raise InputError("--rows goes with a matrix of features. Put its columns into the table, or leave it out.")
    key, used = model.schema.key, model.schema.named(*FEATURE_ROLES, "link")
    # The model's columns are kept from being taken for ids, as they might be among a few rows.
    roles: dict[Any, str] = dict.fromkeys(used, "unused")
    if key is not None and options.id_column is None:
        roles[key] = "id"
    data = Dataset(Sources(rows=options.features, column=list(roles.items()), **settings))
    spare_typed_labels(options, data)
    ids = options.id_column or (key if options.id_column is None else None)
    # A column such as a name may serve both as the ids and as a feature.
    both = ids in used and data.numbered is None
    return data, {ids: pa.chunked_array([pa.array(data.nodes)]), **data.columns} if both else data.columns
