"""What the results of all jobs share."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from html import escape
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.obs import PREFIX, to_obs

# A seed or a label with less trust than this is likelier wrong than right.
DOUBT = 0.5


class Result(ABC):
    """Answers for every node, and the trust in what was given. `trust` is in the order of the given nodes."""

    nodes: pd.Index
    trust: Mapping[Hashable, float]

    @property
    def doubted(self) -> list[Hashable]:
        """The ids of the given nodes that are likelier wrong than right, the least trusted first."""
        return sorted((node for node, trust in self.trust.items() if trust < DOUBT), key=self.trust.__getitem__)

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """A row for every node."""

    def to_obs(self, adata: Any, prefix: str = PREFIX) -> None:
        """Add the columns of `to_frame` to the `obs` of `adata`, matched by `obs_names`, with `prefix` on each name."""
        to_obs(self.to_frame(), adata, prefix)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.npz` file at `path`, with which `load_model` answers for new rows. It holds the table, encoded."""
        from propagule.api.predictor import predictor_of  # A job on edges alone needs none of it.

        predictor_of(self).save(path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._summary()})"

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(index=False, max_rows=10, na_rep="", float_format="{:.2f}".format)
        return f"<p>{type(self).__name__}: {escape(self._summary())}</p>{table}"

    @abstractmethod
    def _summary(self) -> str: ...

    def _trust_column(self, given: np.ndarray) -> np.ndarray:
        """In node order, with NaN but for the `given` nodes."""
        trust = np.full(len(self.nodes), np.nan)
        if self.trust:
            trust[given] = list(self.trust.values())
        return trust
