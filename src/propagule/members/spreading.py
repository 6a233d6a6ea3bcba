"""Members that spread labels along a view's edges and, in a large table, between groups of its rows.

Neighbouring rows get nearly the same scores, so a few thousand groups serve as well as a million rows. Labelled rows
stay nodes of their own, and in the end each row takes the mean of its neighbours' scores.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from propagule.engine.blocks import fill
from propagule.engine.local import LocalEngine
from propagule.engine.protocol import Engine
from propagule.engine.rows import SparseRows
from propagule.graph.views import View
from propagule.members.codes import code_for
from propagule.members.flow import levelled, thinned, typical_contrast
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows
from propagule.neighbours.groups import Groups, merged

# The fewest groups: in all, for each class and for each label.
GROUPS, GROUPS_PER_CLASS, GROUPS_PER_LABEL = 8000, 100, 2


class Spreading(Member):
    """A member that only has to say how labels `spread`."""

    def __init__(self, view: View, labels: Labels, prior: float = 1.0) -> None:
        super().__init__(view, labels, prior)
        self.grouped = labels.shared((grouped, id(view)), lambda: grouped(view, labels.rows, labels.targets.shape[1]))
        self.code = code_for(labels.targets.shape[1])
        self._first: np.ndarray | None = None

    def predict_each(self, batch: Sequence[Labels], rows: Sequence[Rows]) -> list[np.ndarray]:
        spread = self.spread(self.grouped.edges, [problem for labels in batch for problem in self._problems(labels)])
        self._first = spread[0].argmax(axis=1) if self._first is None else self._first
        return list(map(self._scores, batch, np.split(spread, len(batch)), rows))

    def cut(self) -> float:
        """The share of the edges' weight that joined nodes of different likeliest classes, in the first prediction."""
        assert self._first is not None
        edges, marks = self.grouped.edges, np.eye(self._first.max() + 1, dtype=np.float32)[self._first]
        return float(np.einsum("ij,ij->", edges.product(marks), 1 - marks) / (edges.degrees.sum() or 1))

    def _problems(self, labels: Labels) -> list[Labels]:
        """The labels on the grouped edges, and in code."""
        return labels.shared(self.grouped, lambda: self.code.encode(self.grouped.labels(labels)))

    def _scores(self, labels: Labels, spread: np.ndarray, rows: Rows) -> np.ndarray:
        """From the scores in each of its problems."""
        free = np.delete(np.arange(spread.shape[1]), self.grouped.rows[labels.weights > 0])
        typical = typical_contrast(self.code.decode(spread[:, thinned(free, labels.targets.shape[1])].swapaxes(0, 1)))
        found = [self.grouped.expand(scores, rows) for scores in spread]
        scores = np.empty((len(found[0]), labels.targets.shape[1]), np.float32)
        return fill(
            scores, lambda part: levelled(self.code.decode(np.stack([own[part] for own in found], axis=1)), typical)
        )

    def spread(self, edges: Engine, batch: Sequence[Labels]) -> np.ndarray:
        """For each set of labels in the `batch`, the scores of all nodes of the `edges`."""
        raise NotImplementedError


class Ungrouped:
    """The `edges` to spread labels along, and the `rows` that the labels have there. Here they are the view's own."""

    def __init__(self, edges: Engine, rows: np.ndarray) -> None:
        self.edges, self.rows = edges, rows

    def labels(self, labels: Labels) -> Labels:
        """The same labels, on the nodes of the `edges`."""
        return labels

    def expand(self, scores: np.ndarray, rows: Rows) -> np.ndarray:
        """The scores of the view's `rows`, from those of the nodes of the `edges`."""
        return scores[rows]


class Grouped(Ungrouped):
    """The nodes are the `groups`, and after them the labelled `rows`."""

    def __init__(self, edges: LocalEngine, rows: np.ndarray, groups: Groups) -> None:
        count, nodes = groups.weights.shape[0], groups.of.copy()
        nodes[rows] = count + np.arange(len(rows))
        self._links = SparseRows(edges.rows.indptr, nodes.take(edges.rows.indices), edges.rows.weights)
        self._degrees = np.where(edges.degrees > 0, edges.degrees, 1).astype(np.float32)[:, None]
        border = self._links.select(rows, None, count + len(rows)).astype(groups.weights.dtype)
        border.sum_duplicates()
        above = sparse.hstack([groups.weights, border[:, :count].T.tocsr()])
        super().__init__(LocalEngine(sparse.vstack([above, border])), nodes[rows])

    def labels(self, labels: Labels) -> Labels:
        return Labels(self.rows, labels.targets, labels.weights)

    def expand(self, scores: np.ndarray, rows: Rows) -> np.ndarray:
        links = self._links if isinstance(rows, slice) else SparseRows.of(self._links.select(rows, None, len(scores)))
        sums = links.product(scores)
        sums /= self._degrees[rows]
        return sums


def grouped(view: View, rows: np.ndarray, classes: int = 1) -> Ungrouped:
    """The view's edges around the labelled `rows`. A network is never grouped: its neighbours are often unalike."""
    wanted = max(GROUPS, GROUPS_PER_CLASS * classes, GROUPS_PER_LABEL * len(rows))
    count = GROUPS * 2 ** int(np.ceil(np.log2(wanted / GROUPS)))  # Doubling lets later fits use the same groups.
    edges = view.edges
    if view.kind != "nearest rows" or not isinstance(edges, LocalEngine) or edges.size <= count:
        return Ungrouped(edges, rows)
    if count not in view.kept:
        view.kept[count] = merged(edges.rows.matrix().astype(np.float32, copy=False), count)
    return Grouped(edges, rows, view.kept[count])
