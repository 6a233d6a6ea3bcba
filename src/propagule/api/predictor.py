"""Answer for new rows from a result, and keep what that takes in a file.

Format 1 is an `.npz` with no pickle. It holds `propagule_model`, the format's number; `target_json`, the UTF-8 bytes of
a JSON object with the `target`, the `classes` and the `embedding`; and what `NewRows.to_arrays` gives.
"""

import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.labelling import Labelling
from propagule.api.ranking import Ranking
from propagule.api.regress import Regression
from propagule.api.result import Result
from propagule.api.tag import Tagging
from propagule.atomic import replacing
from propagule.errors import InputError
from propagule.graph import arrays as stored
from propagule.graph.aligning import own_nodes
from propagule.graph.features import Features
from propagule.graph.graph import Graph
from propagule.ids import as_index, few
from propagule.model.curves import mean_answer, same_share
from propagule.model.new_rows import NewRows
from propagule.options import check_confidence
from propagule.tables.annotated import is_annotated
from propagule.tables.schema import FEATURE_ROLES, Schema

MARK, VERSION = "propagule_model", 1
TARGETS = "classes", "seeds", "numbers", "tags"

Columns = dict[str, Any]


class Predictor:
    """Answers for rows that a table did not hold. `load_model` gives one.

    Attributes
    ----------
    target
        "classes", "seeds", "numbers" or "tags".
    classes
        The classes or the tags. It is empty for the other targets.
    embedding
        The matrix of an AnnData that the fit read, if one was named.
    """

    def __init__(self, target: str, classes: Any, table: Features, learn: Callable[[], NewRows]) -> None:
        self.target, self.classes, self._learn = target, classes, learn
        self.embedding = table.encoder.embedding if table.encoder else None

    @property
    def schema(self) -> Schema:
        """What each column of the fitted table was taken for."""
        assert self._rows.features.schema is not None
        return self._rows.features.schema

    def predict(self, table: Any, *, probabilities: bool = False, min_confidence: float | None = None) -> pd.DataFrame:
        """Answer for each row of a table, whatever the other rows are.

        Parameters
        ----------
        table
            As for `Graph.from_features`. Columns are matched by name, and others than the model's are ignored.
        probabilities
            For classes and tags: add a column `p_<class>` for each.
        min_confidence
            For classes: rows with a lower confidence get no label.

        Returns
        -------
        A row for each of the table's, in its order. `node` is its index. Then come `label` and `confidence`; or the
        `rank` among the fitted rows and the `score`; or `value`, `low` and `high`; or `tags`. The last column is
        `familiarity`, which is 1 among the fitted rows and falls towards 0, with the certainty, far from them.
        """
        if probabilities and not len(self.classes):
            raise InputError(f"A model of {self.target} has no classes to give probabilities for.")
        if min_confidence is not None and self.target != "classes":
            raise InputError(f"min_confidence is for a model of classes, and this is one of {self.target}.")
        check_confidence(min_confidence)
        answers, familiarity = self.answers(table)
        columns = getattr(self, f"_{self.target}")(answers, familiarity)
        if min_confidence:
            columns["label"][columns["confidence"] < min_confidence] = None
        if probabilities:
            columns |= {f"p_{name}": np.nan_to_num(each) for name, each in zip(self.classes, answers.T, strict=True)}
        nodes = own_nodes(table, None)
        return pd.DataFrame(
            {"node": range(len(answers)) if nodes is None else nodes, **columns, "familiarity": familiarity}
        )

    def answers(self, table: Any) -> tuple[np.ndarray, np.ndarray]:
        """The numbers behind `predict` for a `table`, with NaN where there is no answer, and each row's familiarity."""
        rows = self._rows
        unknown = 1 / len(self.classes) if self.target == "classes" else rows.peers.mean(axis=0)
        if self.target == "numbers":
            unknown = np.array([rows.peers[:, 0].mean(), rows.peers.min(), rows.peers.max()])
        assert rows.features.encoder is not None
        encoder = replace(rows.features.encoder, embedding=self.embedding if is_annotated(table) else None)
        answers, familiarity = rows.predict(encoder.encode(table), unknown)
        return answers / answers.sum(axis=1, keepdims=True) if self.target == "classes" else answers, familiarity

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a `.npz` file at `path`, whole or not at all."""
        classes = [name.item() if isinstance(name, np.number | np.bool_) else name for name in self.classes]
        if odd := [name for name in classes if not isinstance(name, str | int | float)]:
            raise InputError(f"A class of type {type(odd[0]).__name__} cannot be saved. Use text or numbers.")
        header = json.dumps({"target": self.target, "classes": classes, "embedding": self.embedding})
        arrays: dict[str, Any] = {MARK: VERSION, "target_json": np.frombuffer(header.encode(), np.uint8)}
        arrays |= self._rows.to_arrays()
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)

    def __repr__(self) -> str:
        classes = f" {few(self.classes.tolist())}" * bool(len(self.classes))
        columns = few(self.schema.named(*FEATURE_ROLES, "link"))
        return f"Predictor({self.target}{classes}; from {self._rows.features.size:,} rows with the columns {columns})"

    @cached_property
    def _rows(self) -> NewRows:
        """Learnt when first needed, since most fits are never asked about a new row."""
        return self._learn()

    def _classes(self, answers: np.ndarray, familiarity: np.ndarray) -> Columns:
        found = np.nan_to_num(answers)
        labels = np.where(familiarity > 0, self.classes.astype(object)[found.argmax(axis=1)], None)  # type: ignore[call-overload]
        return {"label": labels, "confidence": found.max(axis=1)}

    def _seeds(self, answers: np.ndarray, familiarity: np.ndarray) -> Columns:
        scores, fitted = np.nan_to_num(answers[:, 0]), np.sort(self._rows.answers[~self._rows.given, 0])
        ranks = 1 + len(fitted) - np.searchsorted(fitted, scores, side="right")
        return {"rank": pd.arrays.IntegerArray(ranks, scores == 0), "score": scores}

    def _numbers(self, answers: np.ndarray, familiarity: np.ndarray) -> Columns:
        """The interval also holds what is lost between the fitted rows' answers and a new row's."""
        values, loss = answers[:, 0], self._rows.errors[0]
        below, above = (np.hypot(answers[:, side] - values, loss) for side in (1, 2))
        floor = 0 if np.nanmin(self._rows.answers) >= 0 else None  # Amounts stay amounts.
        return {"value": values, "low": (values - below).clip(floor, np.inf), "high": values + above}

    def _tags(self, answers: np.ndarray, familiarity: np.ndarray) -> Columns:
        names, best = self.classes.astype(str), self._classes(answers, familiarity)
        lists = [";".join(names[np.argsort(-row, kind="stable")[: np.count_nonzero(row > 0.5)]]) for row in answers]
        return {"tags": lists, "likeliest": best["label"], "confidence": best["confidence"]}


def predictor_of(result: Result, table: Features | None = None) -> Predictor:
    """What answers for new rows as `result` does for its own. Given the `table` that it used, any method will do."""
    table = table or _table(result)
    learn, no_classes = partial(NewRows.learn, table), np.empty(0)
    if isinstance(result, Ranking):
        marked = ~result.candidates
        if not table.points.shape[1]:  # Among links alone, the rows that no seed reaches have a score of 0 to teach.
            marked &= result.scores > 0
        return Predictor("seeds", no_classes, table, partial(learn, result.scores[:, None], marked, same_share))
    if isinstance(result, Regression):
        # A given value counts as far as it is trusted, and has no interval.
        answers, given = np.column_stack([result.expected, result.low, result.high]), result.given
        shifts = np.array(list(result.trust.values())) * (result.values - result.expected)[given]
        answers[given] = (result.expected[given] + shifts)[:, None]
        return Predictor("numbers", no_classes, table, partial(learn, answers, given))
    assert isinstance(result, Labelling | Tagging)
    answers = np.where(result.probabilities.any(axis=1, keepdims=True), result.probabilities, np.nan)
    target = "classes" if isinstance(result, Labelling) else "tags"
    return Predictor(target, result.classes, table, partial(learn, answers, result.given, mean_answer))


def load_model(path: str | PathLike[str]) -> Predictor:
    """Open a model that a result's `save`, or `--save-model`, wrote in this release or an earlier one.

    Parameters
    ----------
    path
        The `.npz` file.

    Returns
    -------
    A `Predictor`, whose `predict` answers for the rows of a table.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
        if f"{MARK}.npy" not in names:
            what = "a saved graph, which holds no answers" if f"{stored.MARK}.npy" in names else "not a saved model"
            raise InputError(f"{path} is {what}. A result's save, or --save-model, writes a model.")
        with np.load(path, allow_pickle=False) as file:
            if (version := int(file[MARK])) > VERSION:
                raise InputError(f"{path} is a model of format {version}, from a later release. Upgrade propagule.")
            arrays = dict(file)
        header, rows = json.loads(arrays["target_json"].tobytes()), NewRows.from_arrays(arrays)
        target, classes = header["target"], as_index(header["classes"]).to_numpy()
        if target not in TARGETS or rows.answers.shape[1] != {"seeds": 1, "numbers": 3}.get(target, len(classes)):
            raise ValueError("its answers do not fit its target")
        model = Predictor(target, classes, rows.features, partial(replace, rows))
        model.embedding = header["embedding"]
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError) as error:
        raise InputError(f"{path}: There is no such file.") from error
    except (ValueError, TypeError, LookupError, EOFError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or is not a saved model ({error}). Save the model again.") from error
    return model


def check_savable(graph: Graph, method: str = "auto") -> None:
    """Refuse a fit whose answers a new row could not be given from its own columns."""
    if method != "auto":
        raise InputError(f"Only the default method saves a model, not {method!r}. Leave out the method.")
    own = {str(link.name) for link in graph.table.links} if graph.table else set()
    if others := [layer.name for layer in graph.layers if not layer.link or layer.name not in own]:
        raise InputError(
            "A model answers for new rows from their columns alone, and this graph also rests on edges "
            f"({few(others)}) that they would lack. Fit on a table by itself, or add the new nodes and fit again."
        )
    if graph.table is None or graph.table.encoder is None:
        raise InputError("This saved graph cannot encode new rows. Fit on the table itself to save a model.")


def _table(result: Any) -> Features:
    """The table that a result rests on, without the columns that gave its labels away."""
    method = getattr(result, "method", "auto")
    if result.model is None and method == "auto":
        raise InputError("A ranking from scores saves no model, since new rows would need scores too. Try regress.")
    check_savable(result.model and result.model.graph, method)
    return result.model.graph.table
