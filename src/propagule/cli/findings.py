"""Put results in the user's terms: with the nodes' names and own columns, and as a report."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from propagule.atomic import replacing
from propagule.cli.outcome import Writer
from propagule.graph.graph import Graph
from propagule.ids import locate
from propagule.io.dataset import Dataset
from propagule.io.names import Directory
from propagule.progress import stage

NAMED = 5  # Doubtful seeds or labels that a notice names.


def titles(nodes: Any, directory: Directory) -> list[str]:
    """What to call a few nodes in a sentence: their names where they have any."""
    ids = list(nodes)
    names = ids if directory.names is None else directory.names[locate(directory.nodes, ids)]
    return [str(node if name is pd.NA else name) for node, name in zip(ids, names, strict=True)]


def with_names(table: pd.DataFrame, directory: Directory) -> pd.DataFrame:
    """The table, with a column `name` after `node` if the nodes have names."""
    if directory.names is not None:
        table.insert(1, "name", directory.names[locate(directory.nodes, table["node"])].array)
    return table


def own_columns(data: Dataset, rows: np.ndarray | None = None) -> pd.DataFrame:
    """The nodes' own columns as the user wrote them, without the one that the labels came from."""
    columns = {name: cells for name, cells in data.columns.items() if name != data.label_column}
    columns = {name: cells for name, cells in columns.items() if not pa.types.is_nested(cells.type)}
    taken = {name: cells if rows is None else cells.take(rows) for name, cells in columns.items()}
    return pd.DataFrame({name: cells.to_pandas(types_mapper=pd.ArrowDtype) for name, cells in taken.items()})


def report_file(options: Namespace, graph: Graph, result: Any, data: Dataset) -> dict[str, Writer]:
    """The writer of the report on the command's result, if one is asked for."""
    if options.report is None:
        return {}
    with stage("Drawing the report"):
        from propagule import report

        if options.command == "evaluate":
            page = report.write_evaluation(result, title=data.title)
        else:
            draw = report.write_ranking if options.command == "rank" else report.write_labelling
            rows = own_columns(data) if data.columns else None
            page = draw(graph, result, names=data.directory.names, rows=rows, title=data.title)

    def write(path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")

    return {"report": write}
