"""The files of one job, and the table of nodes that two of them may make up."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from propagule.errors import InputError
from propagule.io.features import Rows, read_rows
from propagule.progress import logger


@dataclass(frozen=True)
class Sources:
    """The files of a job and how to read them. The fields are the command line's options."""

    graph: Path | None = None
    features: Path | None = None
    rows: Path | None = None
    names: Path | None = None
    labels: Sequence[Path] = ()
    node_column: Hashable = None
    unknown: Sequence[str] = ()
    edge_options: dict[str, Any] = field(default_factory=dict)
    id_column: Hashable = None
    label_column: Hashable = None
    ignore_column: Sequence[str] = ()
    embedding: str | None = None
    metric: str = "auto"

    def read_rows(self, nodes: pd.Index | None, named: Sequence[Hashable]) -> Rows | None:
        """The features and the table beside them, as one. The arguments are those of `read_rows`."""
        read, features = partial(read_rows, nodes=nodes, named=named), None
        if self.features is not None:
            id_column = self.id_column if self.rows is None else None
            features = read(self.features, with_values=True, id_column=id_column, embedding=self.embedding)
            where = features.summary if features.ids is not None or self.rows is None else "matched by position"
            width = features.values.shape[1]
            logger.info(
                f"Read {self.features.name}: {features.size:,} rows, {width:,} column{'s' * (width != 1)}; {where}."
            )
        if self.rows is None:
            return features
        beside = read(self.rows, with_values=False, id_column=self.id_column)
        logger.info(f"Read {self.rows.name}: {beside.size:,} rows; {beside.summary}.")
        if features is None:
            return beside
        if features.size != beside.size:
            raise InputError(
                f"{self.features} has {features.size:,} rows but {self.rows} has {beside.size:,}. "
                "They are matched by position, so they must be equally long."
            )
        ids = features.ids if beside.ids is None else beside.ids
        return replace(
            features, ids=ids, columns=features.columns | beside.columns, named=features.named | beside.named
        )
