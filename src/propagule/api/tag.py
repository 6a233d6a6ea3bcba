"""The public function for giving nodes any number of tags, and its result."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.classify import check_memory
from propagule.api.known.tags import given_tags
from propagule.api.result import Result
from propagule.errors import InputError
from propagule.graph.checks import checked
from propagule.graph.graph import Graph
from propagule.model.fit import Model, fit
from propagule.model.reach import answerable
from propagule.model.targets.tags.target import TagBlend, Tags, tag_views

# With fewer lists, none can be checked against the rest.
FEWEST_LISTS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Tagging(Result):
    """The answers of `tag`. Arrays are in the order of `nodes`.

    Attributes
    ----------
    nodes
        The graph's ids.
    classes
        The tags, sorted.
    probabilities
        A row for each node, with each tag's own chance. A node with no path to a listed one has zeros.
    marks
        Laid out as `probabilities`: True for a given tag and, on other nodes, for one that is likelier than not.
    given
        True for the nodes that came with a list.
    trust
        By id, the chance that each given list holds no wrong tag.
    model
        The fitted members and their weights. Its layout may change between releases.
    """

    nodes: pd.Index
    classes: np.ndarray
    probabilities: np.ndarray
    marks: np.ndarray
    given: np.ndarray
    trust: Mapping[Hashable, float]
    model: Model[TagBlend]

    @cached_property
    def tags(self) -> list[list[Any]]:
        """Each node's tags, the likeliest first: those that it was given, or else those with a chance over a half."""
        return self._lists(self.marks, self.probabilities)

    @cached_property
    def missing(self) -> dict[Hashable, list[Any]]:
        """The tags that a listed node lacks, although the other lists made them likelier than not."""
        held = self.model.blend.held
        lists = self._lists((held > 0.5) & ~self.marks[self.given], held)
        return {node: own for node, own in zip(self.trust, lists, strict=True) if own}

    @property
    def evidence(self) -> pd.DataFrame:
        """The columns `view` and `share`: how much of the answer rests on each view."""
        return self.model.evidence

    def to_frame(self) -> pd.DataFrame:
        """Every node in input order: node, tags, likeliest, confidence (in that tag), given, trust and missing.

        Several tags are joined by ";".
        """
        trust, missing = self._trust_column(self.given), np.full(len(self.nodes), "", object)
        missing[self.given] = [";".join(map(str, self.missing.get(node, ()))) for node in self.trust]
        best = self.probabilities.max(axis=1)
        likeliest = np.where(best > 0, self.classes.astype(object)[self.probabilities.argmax(axis=1)], np.array(None))
        columns = {"node": self.nodes, "tags": [";".join(map(str, own)) for own in self.tags], "likeliest": likeliest}
        return pd.DataFrame(columns | {"confidence": best, "given": self.given, "trust": trust, "missing": missing})

    def _lists(self, marks: np.ndarray, chances: np.ndarray) -> list[list[Any]]:
        rows, columns = np.nonzero(marks)
        names = self.classes[columns[np.lexsort((-chances[rows, columns], rows))]].tolist()
        ends = np.cumsum(marks.sum(axis=1)).tolist()
        return [names[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def _summary(self) -> str:
        given = f"{len(self.trust):,} given, {len(self.doubted):,} doubted"
        return f"{len(self.nodes):,} nodes, {len(self.classes):,} tags, {given}"


def tag(graph: Graph, tags: Any) -> Tagging:
    """Give every node any number of tags, from the lists of a few. A listed node counts as lacking its other tags.

    Parameters
    ----------
    graph
        The nodes, with their edges or their columns or both.
    tags
        A mapping or a Series from id to a list of tags or to text such as "a;b", where a Series may repeat an id; a
        sequence of those in node order, with None for the unknown; a frame of the two columns node and tag; or a
        frame indexed by id with a column of 0 and 1 for each tag.

    Returns
    -------
    A `Tagging`: each tag's own probability for each node, the likely tags, and the trust in each given list.

    Examples
    --------
    >>> import propagule as pg
    >>> graph, _ = pg.planted_graph((100, 100), within=10, between=1)
    >>> known = {node: ["a", "b"] if node < 100 else ["b", "c"] for node in range(0, 200, 5)}
    >>> sorted(tag(graph, known).tags[1])
    ['a', 'b']
    """
    rows, marks, classes = given = given_tags(checked(graph, keyed=[tags]).nodes, tags)
    if len(rows) < FEWEST_LISTS:
        raise InputError(f"Tagging needs the tags of {FEWEST_LISTS} nodes or more, not {len(rows)}. Add some.")
    if (marks == marks[0]).all():
        raise InputError("Every listed node has the same tags. List some that differ or, to find more, use rank.")
    check_memory(len(graph), len(classes), "tags", "Leave out the rarest tags.")
    graph = given.guarded(graph)
    model = fit(graph, Tags(rows, marks), tag_views(graph))
    probabilities = model.blend.odds.probabilities(model.scores)
    probabilities[~answerable(graph, rows)] = 0
    probabilities[rows] = model.blend.listed
    chosen, is_given = probabilities > 0.5, np.zeros(len(graph), bool)
    chosen[rows], is_given[rows] = marks, True
    trust = dict(zip(graph.nodes[rows].tolist(), model.blend.trust.tolist(), strict=True))
    return Tagging(graph.nodes, classes, probabilities, chosen, is_given, trust, model)
