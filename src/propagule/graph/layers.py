"""A layer: one kind of edge among a graph's nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from propagule.engine.combination import combine, combine_arrows
from propagule.engine.links import LinkEngine
from propagule.engine.local import LocalOperator
from propagule.engine.protocol import Engine, Operator
from propagule.engine.rows import SparseRows
from propagule.errors import InputError

# The name of a graph's only layer, where the user gave none.
SOLE_NAME = "edges"
# Each layer costs memory for every node, and the defaults learn a worth for each.
MOST_LAYERS = 200


@dataclass(frozen=True, eq=False)
class Layer:
    """One kind of edge. All of its weights are the user's divided by `unit`, which is about the largest.

    `edges` is undirected: a pair that is joined both ways has the larger weight. A directed layer also has
    `outgoing`, whose product sums over the nodes that a node points to, and `incoming`, which is its transpose. A link
    layer joins the rows that share a value in a column, and `values` are those shared values.
    """

    name: str
    edges: Engine
    unit: float = 1.0
    outgoing: Operator | None = None
    incoming: Operator | None = None
    values: pd.Index | None = None

    @property
    def link(self) -> bool:
        """Whether the edges come from shared identifiers."""
        return self.values is not None

    @property
    def edge_count(self) -> int:
        """The number of edges, or of arrows, in a layer that is not a link."""
        return self.edges.entries // 2 if self.outgoing is None else self.outgoing.entries

    @property
    def local(self) -> bool:
        """Whether the edges are in this process, and not on a cluster."""
        return isinstance(self.edges, LocalOperator | LinkEngine)

    def padded(self, count: int) -> "Layer":
        """A `local` layer with `count` more nodes, which have no edge."""

        def pad(rows: SparseRows) -> SparseRows:
            return replace(rows, indptr=np.pad(rows.indptr, (0, count), "edge"))

        if isinstance(self.edges, LinkEngine):
            return replace(self, edges=LinkEngine(pad(self.edges.held), self.edges.weights))
        ways: dict[str, Any] = {"edges": self.edges, "outgoing": self.outgoing, "incoming": self.incoming}
        return replace(self, **{name: type(way)(pad(way.rows)) for name, way in ways.items() if way is not None})

    def shared_value(self, row: int) -> Any:
        """The value that joins this row to all of its neighbours in a link layer. Otherwise None."""
        if self.values is None or not isinstance(self.edges, LinkEngine):
            return None
        held = self.edges.held
        return next(iter(self.values[held.indices[held.indptr[row] : held.indptr[row + 1]]].tolist()), None)


def link_layer(name: str, codes: np.ndarray, values: pd.Index) -> Layer:
    """The layer that joins rows with equal `codes`, which are positions in `values`, or -1 for an empty cell."""
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    shared = counts > 1
    holds = np.append(shared, False)[codes]
    held = SparseRows(np.r_[0, np.cumsum(holds)], (np.cumsum(shared) - 1).astype(np.int32)[codes[holds]], np.empty(0))
    return Layer(name, LinkEngine(held, link_weights(counts[shared])), values=values[shared])


def link_weights(counts: np.ndarray) -> np.ndarray:
    """The weight between two of the `counts` rows that hold a value: about 1 for a handful, and ½ for ten.

    A ring's device should count no less than a couple's. But for a value that thousands hold, such as "unknown", a
    row's weight to all the other holders together is next to nothing.
    """
    return 1 / (1 + (counts / 10) ** 3)


def layer_name(*parts: object) -> str:
    """A layer's name, from that of its table and its value in the column of layers. Either may be None."""
    return ": ".join(str(part) for part in parts if part is not None) or SOLE_NAME


def check_layer_count(count: int) -> None:
    """Refuse a column of layers that has too many values to be one."""
    if count > MOST_LAYERS:
        raise InputError(
            f"There are {count:,} layers, and a graph may have {MOST_LAYERS}. A layer is a kind of edge: name a column "
            "with fewer values, or merge the rare kinds."
        )


def largest_unit(layers: Sequence[Layer]) -> float:
    """The unit of a sum of layers."""
    return max((layer.unit for layer in layers if layer.edges.entries), default=1.0)


def summed_edges(layers: Sequence[Layer]) -> Engine:
    """The sum of the layers' undirected edges, in their `largest_unit`."""
    return combine([layer.edges for layer in layers], _factors(layers))


def summed_arrows(layers: Sequence[Layer]) -> tuple[Operator, Operator]:
    """The sums of the layers' `outgoing` and `incoming` edges. An undirected layer leads both ways."""
    outgoing, incoming = zip(
        *((each.outgoing or each.edges, each.incoming or each.edges) for each in layers), strict=True
    )
    return combine_arrows(outgoing, _factors(layers)), combine_arrows(incoming, _factors(layers))


def _factors(layers: Sequence[Layer]) -> list[float]:
    unit = largest_unit(layers)
    return [layer.unit / unit if layer.edges.entries else 1.0 for layer in layers]
