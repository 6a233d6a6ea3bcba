"""Put results back beside the cells of an AnnData."""

from typing import Any

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.ids import as_index, locate, unknown_message

PREFIX = "propagule"


def to_obs(table: pd.DataFrame, adata: Any, prefix: str) -> None:
    """Add the columns of a result's `table` to `adata.obs`, or none if one cannot be added."""
    if not hasattr(adata, "obs_names"):
        raise InputError(f"Expected an AnnData, not {type(adata).__name__}. For a table, use to_frame().")
    adata.obs = adata.obs.assign(**obs_columns(table, adata.obs_names, prefix))


def obs_columns(table: pd.DataFrame, cells: pd.Index, prefix: str = PREFIX) -> dict[str, Any]:
    """Each column but `node`, in the order of `cells`, with gaps for those it lacks, in types that .h5ad can hold."""
    nodes = as_index(table["node"])
    if not cells.is_unique:
        raise InputError("The cells' names repeat, so results cannot be matched to them. Use obs_names_make_unique().")
    if ((rows := locate(nodes, cells)) < 0).all():
        raise InputError(f"{unknown_message('cells', cells, nodes)} Build the graph with obs_names as its nodes.")
    columns: dict[str, Any] = {}
    for name, values in table.drop(columns="node").reset_index(drop=True).reindex(rows).items():
        key = f"{prefix}_{name}".replace("/", "|")  # To HDF5 a slash means a folder.
        if pd.api.types.is_bool_dtype(table[name]):
            columns[key] = values.eq(True).to_numpy(bool)
        elif pd.api.types.is_numeric_dtype(table[name]):
            columns[key] = values.to_numpy(np.float64, na_value=np.nan)
        else:
            codes, kinds = pd.factorize(values.astype(object).map(str, na_action="ignore"), sort=True)
            columns[key] = pd.Categorical.from_codes(codes, pd.Index(kinds, dtype=object))
    return columns
