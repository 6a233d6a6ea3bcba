"""From the user's lists of tags to a table of marks."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from propagule.api.known.entries import by_row
from propagule.api.known.leaks import without_leaks
from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.ids import encode_labels, few
from propagule.progress import advise

# An item of a list as Python, NumPy or JSON writes one.
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)""")


class GivenTags(NamedTuple):
    """Node `rows[i]` has the `classes` that are true in `marks[i]`. The rows are distinct and ascending."""

    rows: np.ndarray
    marks: np.ndarray
    classes: np.ndarray

    def lists(self) -> list[list[Any]]:
        """Each listed node's tags."""
        return [self.classes[own].tolist() for own in self.marks]

    def guarded(self, graph: Graph) -> Graph:
        """`graph` without the columns that give these tags away."""
        if graph.table is None:
            return graph
        codes, cells = pd.factorize(np.array([";".join(map(str, own)) for own in self.lists()], object))
        return without_leaks(graph, self.rows, codes, cells)


def given_tags(nodes: pd.Index, tags: Any) -> GivenTags:
    """Read lists, cells such as "a;b" and repeated ids. An empty list means no tags, and a blank is unknown."""
    rows, entries = by_row(nodes, _series(tags) if isinstance(tags, pd.DataFrame) else tags, "tags")
    lists = [_split(entry) if isinstance(entry, str) else _listed(entry) for entry in entries]
    written = [isinstance(entry, str) and not entry.startswith(("[", "{")) for entry in entries]
    lists = _split_commas(lists, written)
    known = np.array([bool(own) or not text for own, text in zip(lists, written, strict=True)], bool)
    codes, classes = encode_labels([name for own in lists for name in own])
    listed, owners = np.unique(rows[known]), np.repeat(rows, [len(own) for own in lists])
    if len(classes) > 2_000 and np.mean(np.bincount(codes[codes >= 0]) == 1) > 0.9:
        raise InputError(
            f"Nearly all of the {len(classes):,} tags occur only once. They look like ids, numbers or free text: "
            f"{few(classes, 3)}. Choose another column, or separate the tags with ';'."
        )
    marks = np.zeros((len(listed), len(classes)), bool)
    marks[np.searchsorted(listed, owners[codes >= 0]), codes[codes >= 0]] = True
    return GivenTags(listed, marks, np.asarray(classes))


def _series(frame: pd.DataFrame) -> pd.Series:
    """From a column of 0 and 1 for each tag, or else from the two columns node and tag."""
    filled = frame.dropna(how="all")
    if filled.isin([0, 1]).all(axis=None):
        return pd.Series([frame.columns[own].tolist() for own in filled.to_numpy(bool)], filled.index, dtype=object)
    if frame.shape[1] != 2:
        raise InputError("A frame of tags needs two columns, node and tag, or else a column of 0 and 1 for each tag.")
    return frame.iloc[:, 1].set_axis(frame.iloc[:, 0])


def _split(cell: str) -> list[str]:
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        return ["".join(item).strip() for item in _ITEM.findall(cell[1:-1])]
    return [part.strip() for part in re.split("[;|]", cell) if part.strip()]


def _listed(entry: Any) -> list[Any]:
    own = list(entry) if isinstance(entry, Iterable) else [entry]
    if isinstance(entry, Mapping) or any(isinstance(name, list | set | dict | np.ndarray) for name in own):
        raise InputError(f"A node's tags must be a flat list of names, not {few([entry])}.")
    return own


def _split_commas(lists: list[list[Any]], written: list[bool]) -> list[list[Any]]:
    """Commas separate tags if they ever stand between two that also occur alone. Names may hold commas too."""
    names = {name for own, text in zip(lists, written, strict=True) if text for name in own}
    parts = {name: [part.strip() for part in name.split(",") if part.strip()] for name in names if "," in name}
    if not any(names.issuperset(own) for own in parts.values()):
        if 2 * len(parts) > len(names):
            advise(f"Commas are read as part of a tag's name, as in {few(sorted(parts), 2)}. Separate tags with ';'.")
        return lists
    return [
        [part for name in own for part in parts.get(name, [name])] if text else own
        for own, text in zip(lists, written, strict=True)
    ]
