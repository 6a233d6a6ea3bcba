"""Which seeds, and by which paths or columns, account for a node's score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from propagule.api.paths import Route, Words, neighbourhood, trace, walked_edges
from propagule.engine.protocol import Engine
from propagule.engine.threads import spans
from propagule.members.walks import WalkOperator
from propagule.published.pagerank import pagerank
from propagule.solvers import approach

# Seeds that are named for each node.
NAMED = 5
# Enough steps to give the shares of PageRank, at its usual damping, to about two digits.
STEPS, TOLERANCE = 15, 1e-5
# Nodes that are explained together.
PANEL = 32
# The entries of the edges that are read around a panel: so many, or this share of all if that is more.
BUDGET, BUDGET_SHARE = 30_000, 0.005


class Reason(NamedTuple):
    """A `seed`'s `share` in a `node`, and the `steps` of the main path from the node to it. All are rows."""

    node: int
    seed: int
    share: float
    steps: list[int]


@dataclass(frozen=True, eq=False)
class Explainer:
    """Splits the PageRank that arrives at a node by the seed that it left, where seeds start it at `strengths`.

    Walks follow the `routes`, with a `leak`. `columns` puts in words which of some rows' own columns counted.
    """

    routes: Sequence[Route]
    seeds: np.ndarray
    strengths: np.ndarray
    damping: float = 0.85
    leak: float = 0.0
    columns: Callable[[np.ndarray], list[str]] | None = None

    @cached_property
    def engine(self) -> Engine:
        """The edges that are walked."""
        return walked_edges(self.routes)

    def reasons(self, rows: np.ndarray) -> list[Reason]:
        """The largest few contributions to each of `rows`, largest first."""
        reasons: list[Reason] = []
        for panel in spans(len(rows), PANEL):
            found = self._nearby(rows[panel])
            missed = np.setdiff1d(rows[panel], np.array(list(found), int))
            if len(missed):
                parts = self.engine.components
                found |= self._anywhere(missed[np.isin(parts[missed], parts[self.seeds])])
            reasons += [reason for row in rows[panel].tolist() for reason in found.get(row, [])]
        return reasons

    def texts(self, reasons: Sequence[Reason], titles: Callable[[np.ndarray], list[str]]) -> list[str]:
        """Each reason's path in words, where `titles` names rows. A path that says little gives way to the columns."""
        words = Words(self.routes, [reason.steps for reason in reasons], titles)
        texts = [words.of(reason.steps) for reason in reasons]
        weak = [index for index, reason in enumerate(reasons) if not words.tells(reason.steps)]
        if self.columns and weak:
            for index, text in zip(weak, self.columns(np.array([reasons[index].node for index in weak])), strict=True):
                texts[index] = text or texts[index]
        return texts

    def _nearby(self, rows: np.ndarray) -> dict[int, list[Reason]]:
        """By walks that stay among the edges around `rows` and the seeds. A small graph is walked whole."""
        engine, degrees = self.engine, WalkOperator(self.engine, self.leak).degrees[:, 0]
        region, budget = np.arange(engine.size), max(BUDGET, BUDGET_SHARE * engine.entries)
        if engine.entries > budget:
            region, engine = neighbourhood(engine, self._costs, rows, self.seeds, self.strengths, budget)
        sources = np.zeros((len(region), len(rows)), degrees.dtype)
        sources[np.searchsorted(region, rows), np.arange(len(rows))] = 1
        # (D ÷ damping − W)⁻¹ is symmetric, so one walk from a node gives what every seed sends to it.
        walks = approach(engine, degrees[region] / self.damping, sources, STEPS, TOLERANCE, np.array(np.inf))
        return self._split(engine, region, rows, walks)

    def _anywhere(self, rows: np.ndarray) -> dict[int, list[Reason]]:
        """By exact PageRank, for nodes that are far from every seed."""
        if not len(rows):
            return {}
        walks = WalkOperator(self.engine)
        exact, _ = pagerank(self.engine, walks.block(rows, np.eye(len(rows))).astype(np.float64), self.damping)
        return self._split(self.engine, np.arange(self.engine.size), rows, exact / walks.degrees)

    def _split(
        self, engine: Engine, region: np.ndarray, rows: np.ndarray, walks: np.ndarray
    ) -> dict[int, list[Reason]]:
        """`walks` has a column for each of `rows`, and like `engine` a row for each of the `region`."""
        seeds = np.searchsorted(region, self.seeds)
        parts = walks[seeds].T.clip(0) * self.strengths
        best = np.argsort(-parts, axis=1, kind="stable")[:, :NAMED]
        columns, places = np.nonzero(np.take_along_axis(parts, best, axis=1) > 0)
        chosen = best[columns, places]
        shares = parts[columns, chosen] / parts.sum(axis=1)[columns]
        paths = trace(engine, walks, columns, seeds[chosen], np.searchsorted(region, rows)[columns])
        found: dict[int, list[Reason]] = {}
        for node, seed, share, path in zip(
            rows[columns].tolist(), self.seeds[chosen].tolist(), shares.tolist(), paths, strict=True
        ):
            found.setdefault(node, []).append(
                Reason(node, seed, share, [int(region[at]) if at >= 0 else -1 for at in path])
            )
        return found

    @cached_property
    def _costs(self) -> np.ndarray:
        """About how many neighbours each node has."""
        return sum((route.neighbours() for route in self.routes), np.ones(self.engine.size))
