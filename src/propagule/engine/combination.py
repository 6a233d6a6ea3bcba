"""A weighted sum of layers."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from operator import add
from typing import Generic, TypeVar

import numpy as np
from scipy import sparse

from propagule.engine import stepwise, traversal
from propagule.engine.blocks import add_scaled
from propagule.engine.links import LinkEngine
from propagule.engine.local import LocalEngine, LocalOperator
from propagule.engine.protocol import Engine, Operator
from propagule.engine.rows import SparseRows

Part = TypeVar("Part", bound=Operator)


def combine(engines: Sequence[Engine], factors: Iterable[float]) -> Engine:
    """Σ factor · engine. No factor is negative, and at least one is positive.

    Matrices in this process merge into one, and so do link layers. What remains is summed product by product.
    """
    terms = [term for engine, factor in zip(engines, factors, strict=True) if factor for term in _terms(engine, factor)]
    local = [(part, factor) for part, factor in terms if isinstance(part, LocalEngine)]
    links = [(part, factor) for part, factor in terms if isinstance(part, LinkEngine)]
    if len(local) > 1 or (local and len(terms) == 1 and local[0][1] != 1):
        merged = LocalEngine(reduce(add, (part.rows.matrix() * np.float64(factor) for part, factor in local)))
        terms = [(merged, 1.0), *(term for term in terms if not isinstance(term[0], LocalEngine))]
    if len(links) > 1 or (links and links[0][1] != 1):
        held = sparse.hstack([part.held.matrix(len(part.weights)) for part, _ in links], format="csr")
        joined = LinkEngine(SparseRows.of(held), np.concatenate([part.weights * factor for part, factor in links]))
        terms = [(joined, 1.0), *(term for term in terms if not isinstance(term[0], LinkEngine))]
    return terms[0][0] if len(terms) == 1 and terms[0][1] == 1 else SumEngine(terms)


def combine_arrows(parts: Sequence[Operator], factors: Sequence[float]) -> Operator:
    """As `combine`, for matrices that need not be symmetric."""
    terms = list(zip(parts, factors, strict=True))
    if len(terms) == 1 and factors[0] == 1:
        return parts[0]
    local = [part.rows.matrix() * np.float64(factor) for part, factor in terms if isinstance(part, LocalOperator)]
    return LocalOperator(reduce(add, local)) if len(local) == len(terms) else SumOperator(terms)


def _terms(engine: Engine, factor: float) -> list[tuple[Engine, float]]:
    inner = engine.terms if isinstance(engine, SumEngine) else [(engine, 1.0)]
    return [(part, float(factor * own)) for part, own in inner]


class SumOperator(Generic[Part]):
    """An `Operator` that is Σ factor · part over its `terms`, which stay apart."""

    def __init__(self, terms: Sequence[tuple[Part, float]]) -> None:
        self.terms = terms
        self.size = terms[0][0].size
        self.entries = sum(part.entries for part, _ in terms)
        self.degrees: np.ndarray = reduce(add, (factor * part.degrees for part, factor in terms))
        self.weighted = len(terms) > 1 or terms[0][0].weighted

    def reweighted(self, power: float) -> Operator:
        """Each term's weights to this power. A pair that several terms join still counts once for each."""
        return SumOperator([(part.reweighted(power), factor**power) for part, factor in self.terms])

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        (first, factor), *others = self.terms
        total = first.product(block, out)
        if factor != 1:
            total *= factor
        for part, factor in others:
            add_scaled(total, factor, part.product(block))
        return total

    def extend(self, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return stepwise.extend(self, values, known)

    def adjacent(self, rows: np.ndarray) -> sparse.csr_array:
        return reduce(add, (factor * part.adjacent(rows) for part, factor in self.terms))


class SumEngine(SumOperator[Engine]):
    """An `Engine` that is a sum of engines."""

    patches = None

    @cached_property
    def components(self) -> np.ndarray:
        def to_first_nodes(numbers: np.ndarray) -> SparseRows:
            firsts = np.unique(numbers, return_index=True)[1].astype(np.int32)
            return SparseRows(np.arange(self.size + 1), firsts[numbers], np.empty(0))

        return traversal.components([to_first_nodes(part.components) for part, _ in self.terms])

    def reweighted(self, power: float) -> Engine:
        return combine([part.reweighted(power) for part, _ in self.terms], [factor**power for _, factor in self.terms])

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> Engine:
        def term(part: Engine, factor: float) -> Engine:
            return part.mapped(lambda weights: function(factor * weights))

        return SumEngine([(term(*pair), 1.0) for pair in self.terms])

    def epidemic(self, seeds: np.ndarray) -> np.ndarray:
        return stepwise.epidemic(self, seeds)

    def subgraph(self, rows: np.ndarray) -> sparse.csr_array:
        return reduce(add, (factor * part.subgraph(rows) for part, factor in self.terms))

    def among(self, rows: np.ndarray) -> Engine:
        return combine([part.among(rows) for part, _ in self.terms], [factor for _, factor in self.terms])
