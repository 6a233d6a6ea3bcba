"""Choose the matrix of an AnnData that describes its cells."""

from dataclasses import dataclass
from typing import Any

from propagule.errors import InputError
from propagule.ids import few


@dataclass(frozen=True)
class CellMatrix:
    """A matrix of cells by genes, or by whatever else was measured, as opposed to an embedding."""

    matrix: Any


def is_annotated(table: Any) -> bool:
    """Whether this is an AnnData. That package need not be installed to tell."""
    return type(table).__module__.startswith("anndata") and hasattr(table, "obsm")


def cell_values(cells: Any, embedding: str | None = None) -> tuple[Any, str]:
    """The matrix that `embedding` names, in memory, and where it was.

    The name is a key of `obsm` or of `layers`, "raw" or "X". The default is `X_pca`, or failing that X.
    """
    key = embedding or ("X_pca" if "X_pca" in cells.obsm else "X")
    if key in cells.obsm:
        return cells.obsm[key], f"obsm[{key!r}]"
    if key in cells.layers:
        return CellMatrix(cells.layers[key][:]), f"layers[{key!r}]"
    holders = {"X": cells, "raw": cells.raw}
    present = [name for name, holder in holders.items() if holder is not None and holder.X is not None]
    if key not in present:
        choices = [*present, *cells.obsm, *cells.layers]
        raise InputError(f"There is no embedding or layer {key!r}. Choose among {few(choices, 15)}.")
    return CellMatrix(holders[key].X[:]), key
