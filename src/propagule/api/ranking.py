"""The result of ranking."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from html import escape
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.explanation import Explainer
from propagule.api.result import Result
from propagule.errors import InputError
from propagule.ids import as_index, locate, unknown_message
from propagule.model.estimate import Estimate
from propagule.model.fit import Model
from propagule.model.significance import DegreeNull
from propagule.model.targets.seeds.target import Blend
from propagule.model.targets.seeds.verdict import FEWEST_TESTED

# Candidates that are explained when none are named.
EXPLAINED = 20
# Summaries leave out a reason with a smaller share, unless it is the node's first.
LEAST_SHARE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """The answers of `rank`. Arrays are in the order of `nodes`.

    Attributes
    ----------
    nodes
        The graph's ids.
    scores
        Higher is more like the seeds. They order the nodes, and are not probabilities.
    method
        The method's name. Only "auto" fills in `trust`, `evidence`, `p_value` and `model`.
    seeds
        The seeds' positions in `nodes`.
    candidates
        True for the nodes that get a rank.
    trust
        By id, the chance that each seed belongs.
    evidence
        The columns `view` and `share`: how much of the answer rests on each view.
    p_value
        The chance that random seeds of like degree, or shuffled scores, would hang together as well as these.
    given_scores
        For a ranking from scores: each node's own, or NaN.
    explainer, null, model
        What `explain`, `significance` and `recall` work from. Their layout may change between releases.
    """

    nodes: pd.Index
    scores: np.ndarray
    method: str
    seeds: np.ndarray
    candidates: np.ndarray
    trust: Mapping[Hashable, float] = field(default_factory=dict)
    explainer: Explainer | None = None
    evidence: pd.DataFrame | None = None
    p_value: float | None = None
    given_scores: np.ndarray | None = None
    null: DegreeNull | None = None
    model: Model[Blend] | None = None

    def to_frame(self) -> pd.DataFrame:
        """Every node, best candidate first. Equal scores share a rank. Seeds and unreached nodes come last."""
        order = self._order()
        scores = self.scores[order]
        places = np.arange(1, len(order) + 1)
        ranks = np.maximum.accumulate(np.where(np.r_[True, scores[1:] != scores[:-1]], places, 0))
        trust = self._trust_column(self.seeds)
        return pd.DataFrame(
            {
                "node": self.nodes[order],
                "rank": pd.arrays.IntegerArray(ranks, ~self.candidates[order]),
                "score": scores,
                **({"trust": trust[order]} if self.given_scores is None else {"given_score": self.given_scores[order]}),
            }
        )

    def significance(self) -> pd.DataFrame:
        """Whether each node is closer to the seeds, or to high scores, than it would be to random ones of like degree.

        The rows are those of `to_frame`. The columns are node, z, the one-sided p_value, and q_value, which is
        Benjamini and Hochberg's false discovery rate. Seeds are not tested, and have NaN.
        """
        if self.null is None:
            raise InputError("This ranking was not made by rank, so it has no graph to test it on.")
        order = self._order()
        z, p, q = self.null.tests[order].T
        return pd.DataFrame({"node": self.nodes[order], "z": z, "p_value": p, "q_value": q})

    def recall(self, k: int) -> Estimate | None:
        """The likely share of the rest of the group that lies among the top `k` candidates, with a 95% interval.

        It is the share of the seeds that were placed there when hidden, so it holds as far as the seeds are a random
        sample of the group. Confirmed leads are not, so negatives that come from a review of the top give None. So do
        fewer than five seeds, and any method but "auto".
        """
        if self.given_scores is not None:
            raise InputError("A ranking from scores has no seeds to estimate its recall by. See its significance.")
        if not isinstance(k, Integral) or k < 1:
            raise InputError(f"k is a number of candidates, so it must be a whole number from 1, not {k!r}.")
        if self.model is None or len(self.seeds) < FEWEST_TESTED or self.model.blend.reviewed:
            return None
        return self.model.blend.verdict.recall(k, np.array(list(self.trust.values())))

    def explain(self, nodes: Any = None, names: Any = None) -> pd.DataFrame:
        """The five seeds that contribute most to each of `nodes`, or to each of the top 20 candidates.

        The columns are node, seed, share and path. A share is the seed's part of the random walks that arrive at the
        node, where each seed starts walks in proportion to its weight and trust. The path is their main way, such as
        `A17 –device d93f– A52 (seed)`, written with the `names` of the nodes if those are given, in node order. Where
        only likeness leads to the seed, it names the columns that counted, such as `columns: age low, balance low`.

        A node that no seed reaches has no rows or, if its columns counted, one with no seed and no share.
        """
        if self.given_scores is not None:
            raise InputError("A ranking from scores has no seeds to explain it by. See its evidence and significance.")
        if self.explainer is None:
            raise InputError("This ranking was not made by rank, so it has no graph to explain it by.")
        if nodes is None:
            rows = self._best(EXPLAINED)
        else:
            ids = as_index(nodes if pd.api.types.is_list_like(nodes) else [nodes])
            rows = locate(self.nodes, ids)
            if (rows < 0).any():
                raise InputError(unknown_message("nodes to explain", ids[rows < 0], self.nodes))

        def titles(rows: np.ndarray) -> list[str]:
            called = self.nodes[rows] if names is None else pd.Index(names)[rows]
            return [
                str(node if name is None or name is pd.NA else name)
                for node, name in zip(self.nodes[rows], called, strict=True)
            ]

        rows = pd.unique(rows)
        reasons = self.explainer.reasons(rows)
        ends = np.array([reason[:2] for reason in reasons], int).reshape(-1, 2)
        frame = pd.DataFrame(
            {
                "node": self.nodes[ends[:, 0]],
                "seed": self.nodes[ends[:, 1]],
                "share": np.array([reason.share for reason in reasons]),
                "path": np.array(self.explainer.texts(reasons, titles), object),
            }
        )
        if self.explainer.columns and len(lone := np.setdiff1d(rows, ends[:, 0])):
            extra = pd.DataFrame({"node": self.nodes[lone], "path": self.explainer.columns(lone)})
            frame = pd.concat([frame.astype({"seed": object}), extra], ignore_index=True)
            frame = frame.iloc[np.argsort(pd.Index(rows).get_indexer(np.r_[ends[:, 0], lone]), kind="stable")]
        return frame[frame["path"] != ""].reset_index(drop=True)

    def _repr_html_(self) -> str:
        rows = self._best(10)
        table = pd.DataFrame({"node": self.nodes[rows], "score": self.scores[rows]})
        return f"<p>Ranking: {escape(self._summary())}</p>{table.to_html(index=False, float_format='{:.3g}'.format)}"

    def _order(self) -> np.ndarray:
        return np.lexsort((-self.scores, ~self.candidates))

    def _best(self, count: int) -> np.ndarray:
        """The rows of the first `count` candidates, in the order of `to_frame`."""
        rows = np.flatnonzero(self.candidates)
        if len(rows) > count:
            rows = rows[self.scores[rows] >= np.partition(self.scores[rows], -count)[-count]]
        return rows[np.argsort(-self.scores[rows], kind="stable")[:count]]

    def _summary(self) -> str:
        parts = [self.method, f"{self.candidates.sum():,} of {len(self.nodes):,} nodes ranked"]
        if self.given_scores is None:
            parts.append(f"{len(self.seeds):,} seed{'s' * (len(self.seeds) != 1)}")
        else:
            parts.append(f"{np.count_nonzero(~np.isnan(self.given_scores)):,} scores")
        if doubted := len(self.doubted):
            parts.append(f"{doubted:,} doubted")
        return ", ".join(parts)
