"""A session as the browser gets it: plain values for JSON, and the table to download."""

from collections import Counter
from itertools import islice
from typing import Any

import pandas as pd

from propagule.api.labelling import Labelling
from propagule.api.ranking import Ranking
from propagule.errors import InputError
from propagule.ids import locate
from propagule.io.inputs.rounds import name_beside_results
from propagule.page.session import Session
from propagule.page.tasks import CONFIRMED
from propagule.report.figures import colours
from propagule.report.page import text

CHOICES, LISTED = 6, 8


def state(session: Session, row: int | None) -> dict[str, Any]:
    """All that the page shows, with `row` as its item, or else the next one."""
    advice, labels, answers = session.learner.advice, session.labels, session.file.answers
    caption = session.items.caption
    row = session.next_row() if row is None else row
    counts = Counter(dict.fromkeys(session.task.verdicts, 0))
    counts.update(labels.values())
    doubts = [doubt for doubt in advice.doubts if labels.get(doubt["row"]) == doubt["label"]]
    doubts = [doubt for doubt in doubts if doubt["row"] not in session.checked]
    answered = Counter(labels.get(row) if label else None for row, label in answers.items())
    accuracy = advice.result.accuracy if isinstance(advice.result, Labelling) else None
    return {
        "review": bool(session.task.verdicts),
        "file": session.file.path.name,
        "size": len(session.items.graph),
        "labelled": len(labels),
        "skipped": len(session.skipped),
        "classes": [
            {"name": name, "count": count, "answered": answered[name], "colour": colour}
            for (name, count), colour in zip(counts.items(), colours(len(counts)), strict=True)
        ],
        "accuracy": accuracy and accuracy._asdict(),
        "note": advice.note,
        "notice": session.notice,
        "learning": session.learner.busy,
        "predicts": advice.result is not None,
        "undoable": bool(session.undoable),
        "doubted": len(doubts),
        "doubts": [doubt | {"caption": caption(doubt["row"])} for doubt in doubts[:LISTED]],
        "latest": [
            {"row": row, "caption": caption(row), "label": labels.get(row)} for row in islice(reversed(answers), LISTED)
        ],
        "item": None if row is None else _item(session, row),
    }


def surroundings(session: Session, row: int) -> dict[str, Any]:
    """A few of a node's neighbours, each with its label or else its predicted class, and the links among them."""
    items, labels, result = session.items, session.labels, session.learner.advice.result
    ways, count = items.neighbours(row, list(labels))
    rows = list(ways)
    predicted = result.labels[rows] if isinstance(result, Labelling) else [None] * len(rows)
    neighbours = [
        {"name": items.name(other), "ways": ways[other], **_label(session, other), "predicted": guess}
        for other, guess in zip(rows, predicted, strict=True)
    ]
    return {"count": count, "neighbours": neighbours, "links": items.links(rows)}


def predictions(session: Session) -> pd.DataFrame:
    """The table of `classify` or `rank` from every answer so far, with the nodes' names and own columns."""
    session.learner.wait()
    advice, items = session.learner.advice, session.items
    if advice.result is None:
        raise InputError(advice.note)
    table = advice.result.to_frame()
    rows = locate(items.graph.nodes, table["node"])
    if items.directory.names is not None:
        table.insert(1, "name", items.directory.names[rows].array)
    own = items.columns.reindex(rows).reset_index(drop=True)
    return table.join(own.rename(columns=lambda name: name_beside_results(name, table.columns)))


def _label(session: Session, row: int) -> dict[str, str | None]:
    """A row's label, and the word for it: a seed that came from a file has not been confirmed by anyone."""
    label = session.labels.get(row)
    listed = label and session.task.verdicts and not session.file.answers.get(row)
    return {"label": label, "word": ("seed" if label == CONFIRMED else "negative") if listed else label}


def _item(session: Session, row: int) -> dict[str, Any]:
    advice, items = session.learner.advice, session.items
    item = items.describe(row) | _label(session, row) | {"linked": bool(items.graph.layers)}
    if not session.task.verdicts:
        novelty = advice.result.novelty if isinstance(advice.result, Labelling) else None
        choices = _choices(session, row, advice.result)
        return item | {"choices": choices, "novelty": None if novelty is None else float(novelty[row])}
    reasons = advice.reasons.get(row, [])
    return item | {"reasons": [{"path": text(reason.path, 300), "share": reason.share} for reason in reasons]}


def _choices(session: Session, row: int, result: Labelling | Ranking | None) -> list[dict[str, Any]]:
    """The classes, likeliest first, and an example of those on show.

    The last on show is the row's own label, or else a class that is newer than the model.
    """
    labels, doubted = session.labels, {doubt["row"] for doubt in session.learner.advice.doubts}
    examples = {label: other for other, label in labels.items() if other != row and other not in doubted}
    chances: dict[str, float] = {}
    if isinstance(result, Labelling) and result.probabilities[row].any():
        chances = dict(zip(result.classes.tolist(), result.probabilities[row].tolist(), strict=True))
    latest = dict.fromkeys(reversed(labels.values()))
    likeliest = sorted((name for name in latest if name in chances), key=lambda name: -chances[name])
    others = [labels[row]] if row in labels else []
    others += [name for name in latest if name not in chances]
    choices: list[dict[str, Any]] = [
        {"name": name, "chance": chances.get(name)}
        for name in dict.fromkeys([*likeliest[: CHOICES - 1], *others, *likeliest])
    ]
    for choice in choices[:CHOICES]:
        choice["example"] = session.items.summary(examples[choice["name"]]) if choice["name"] in examples else ""
    return choices
