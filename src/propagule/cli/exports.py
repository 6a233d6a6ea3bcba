"""The outputs that are not plain tables: a module as GraphML, and results inside a copy of an AnnData file."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from propagule.cli.options import paths
from propagule.cli.outcome import Writer
from propagule.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from propagule import Graph, Ranking
    from propagule.io.inputs.dataset import Dataset

# The commands that can write each of them.
EXPORTS = {".graphml": ("rank",), ".h5ad": ("rank", "classify")}
# Candidates in a module, unless --top says otherwise. Many more cannot be read in a drawing.
MODULE = 50


def export_of(options: Namespace) -> str | None:
    """The ending of the output, if it is one of these. One that has nothing to be made from is refused."""
    ending = options.output.suffix.lower() if getattr(options, "output", None) else ""
    if options.command not in EXPORTS.get(ending, ()):
        return None
    if ending == ".h5ad" and not _annotated(options):
        raise InputError(f"Cannot write {options.output}: results go into a copy of a .h5ad input, and there is none.")
    return ending


def module_file(options: Namespace, graph: "Graph", ranking: "Ranking", table: "pd.DataFrame") -> dict[str, Writer]:
    """The writer of the seeds and the best candidates, if the output is GraphML. `table` has a row for every node."""
    if export_of(options) != ".graphml":
        return {}
    from propagule.io.outputs.graphml import write_module

    table = table.assign(seed=table["node"].isin(graph.nodes[ranking.seeds]))
    ranked = table["rank"].notna()
    table = table[table["seed"] | (ranked & (ranked.cumsum() <= (options.top or MODULE)))]
    return {"output": lambda path: write_module(table, graph, path)}


def obs_file(options: Namespace, data: "Dataset", table: "pd.DataFrame") -> dict[str, Writer]:
    """The writer of `table` into a copy of the input, if the output is AnnData."""
    if export_of(options) != ".h5ad":
        return {}
    from propagule.api.obs import obs_columns
    from propagule.io.outputs.h5ad import cell_names, write_obs

    source = _annotated(options)[0]
    # The nodes are the cells in their order, whatever column names them, unless a graph from another file has a say.
    columns = obs_columns(table, data.nodes if paths(options, "graph") in ([], [source]) else cell_names(source))
    return {"output": lambda path: write_obs(columns, source, path)}


def _annotated(options: Namespace) -> list[Path]:
    return [path for path in paths(options, "features", "graph") if path.suffix.lower() == ".h5ad"]
