"""Write a copy of a .h5ad file with results added to its `obs`."""

import shutil
from pathlib import Path
from typing import Any

import anndata
import h5py

from propagule.atomic import replacing


def cell_names(source: Path) -> Any:
    """The `obs_names` of a file, whose matrix stays on disk."""
    data = anndata.read_h5ad(source, backed="r")
    data.file.close()
    return data.obs_names


def write_obs(columns: dict[str, Any], source: Path, path: Path) -> None:
    """The rest is copied as bytes, so nothing is converted and a matrix too large for memory does no harm."""
    with h5py.File(source, "r") as file:
        current = file["obs"].attrs.get("encoding-version") == "0.2.0"
    with replacing(path) as draft:
        if current:
            shutil.copyfile(source, draft)
        else:  # Before AnnData 0.8, `obs` had layouts to which a column cannot be added.
            anndata.read_h5ad(source).write_h5ad(draft)
        with h5py.File(draft, "r+") as file:
            obs = file["obs"]
            for name, values in columns.items():
                anndata.io.write_elem(obs, name, values)
            obs.attrs["column-order"] = list(dict.fromkeys([*obs.attrs["column-order"], *columns]))
