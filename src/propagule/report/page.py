"""Fill the templates. Users' text reaches a page only through here, escaped and cut to a bounded length."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from propagule.errors import InputError
from propagule.graph.checks import checked
from propagule.graph.graph import Graph
from propagule.ids import locate

# These bound a page's size, whatever the size of the data.
TABLE_ROWS = 20
OWN_COLUMNS = 5
TEXT_LENGTH = 200
VIEWS = 12


def render(template: str, **values: Any) -> str:
    """The page that `template` makes of `values`."""
    environment = Environment(
        loader=PackageLoader("propagule.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=text, count="{:,}".format, percent="{:.0%}".format, decimal="{:.3f}".format)
    return environment.get_template(template).render(values)


def text(value: Any, length: int = TEXT_LENGTH) -> str:
    """A user's value as one line of at most `length` characters. A missing value is empty."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    fractional = isinstance(value, float | np.floating) and not float(value).is_integer()
    line = " ".join((f"{value:.6g}" if fractional else str(value)).split())
    return line if len(line) <= length else line[: length - 1] + "…"


@dataclass(frozen=True)
class Captions:
    """What a page can say about a node: its id, its display name and its own columns, all in node order."""

    nodes: pd.Index
    names: np.ndarray | None
    rows: pd.DataFrame | None

    @classmethod
    def of(cls, graph: Graph, nodes: pd.Index, names: Any, rows: pd.DataFrame | None) -> "Captions":
        """Check that a result's `nodes` are those of `graph`, and that `names` and `rows` have one entry for each."""
        if not checked(graph).nodes.equals(nodes):
            raise InputError("This result comes from another graph. Pass the graph that it was computed on.")
        for argument, given in (("names", names), ("rows", rows)):
            if given is not None and len(given) != len(nodes):
                raise InputError(
                    f"{argument} has {len(given):,} entries for {len(nodes):,} nodes. Give one a node, in node order."
                )
        if rows is not None:
            # Text tells a reader more about a row than the first few of its numbers do.
            order = np.argsort([pd.api.types.is_numeric_dtype(kind) for kind in rows.dtypes], kind="stable")
            rows = rows.iloc[:, np.sort(order[:OWN_COLUMNS])]
        return cls(nodes, None if names is None else np.asarray(names, dtype=object), rows)

    @property
    def columns(self) -> list[str]:
        """The headings of the rows' own columns."""
        return [] if self.rows is None else [text(column, 40) for column in self.rows.columns]

    def name(self, row: int) -> str:
        """The display name, or else the id."""
        return (self.names is not None and text(self.names[row])) or self._id(row)

    def entries(self, rows: np.ndarray, **fields: Iterable[Any]) -> list[dict[str, Any]]:
        """A table's lines: each row's name, id and own columns, with its value from each of `fields`."""
        own = [()] * len(rows) if not self.columns or self.rows is None else self.rows.iloc[rows].astype(object).values
        return [
            {"name": self.name(row), "id": self._id(row), "own": [text(cell) for cell in cells]}
            | dict(zip(fields, values, strict=True))
            for row, cells, *values in zip(rows, own, *fields.values(), strict=True)
        ]

    def _id(self, row: int) -> str:
        return text(str(self.nodes[row]))


def lowest(values: np.ndarray, rows: np.ndarray, count: int = TABLE_ROWS) -> np.ndarray:
    """The `count` of `rows` with the lowest `values`, lowest first. Ties keep the order of `rows`."""
    return rows[pd.Series(values[rows]).nsmallest(count).sort_index().sort_values(kind="stable").index]


def evidence(frame: pd.DataFrame | None) -> list[tuple[str, float]]:
    """A result's largest views with their shares, and the rest as one. A lone view tells nothing, and is left out."""
    if frame is None or len(frame) < 2 or not frame["share"].sum() > 0:
        return []
    views = sorted(zip(frame["view"], frame["share"], strict=True), key=lambda view: -view[1])
    if len(views) > VIEWS:
        views[VIEWS - 1 :] = [(f"{len(views) - VIEWS + 1} others", sum(share for _, share in views[VIEWS - 1 :]))]
    return views


def trust_by_row(nodes: pd.Index, trust: Any) -> np.ndarray:
    """A result's mapping from node to trust, as an array in node order with NaN for the unjudged."""
    values = np.full(len(nodes), np.nan)
    if trust:
        values[locate(nodes, list(trust))] = list(trust.values())
    return values
