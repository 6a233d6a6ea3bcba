"""Put results in the user's terms: with the nodes' names and own columns, and as a report."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.atomic import replacing
from propagule.cli.outcome import Writer
from propagule.graph.graph import Graph
from propagule.ids import few, locate
from propagule.io.inputs.dataset import Dataset
from propagule.io.inputs.names import Directory
from propagule.io.inputs.rounds import name_beside_results
from propagule.progress import logger, stage

NAMED = 5  # Doubtful seeds or labels that a notice names.
VIEWS, LEAST_SHARE = 10, 0.005  # A notice gives the shares of so many views, down to this one.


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


def with_own_columns(
    table: pd.DataFrame, data: Dataset, path: Path | None, rows: np.ndarray | None = None
) -> pd.DataFrame:
    """The table for the file at `path`, followed by the own columns of its nodes, which are those `rows` or all."""
    own = own_columns(data, rows)
    if path is not None and path.suffix.lower() == ".xlsx":
        own = pd.DataFrame({name: _numbers_if_plain(cells) for name, cells in own.items()})
    own.columns = pd.Index([name_beside_results(name, table.columns) for name in own.columns])
    return table.join(own) if own.shape[1] else table


def _numbers_if_plain(cells: pd.Series) -> pd.Series:
    """Text as numbers that a spreadsheet can sort, unless that would change one, as it would 007."""
    text = pa.array(cells)
    if text.type not in (pa.string(), pa.large_string()):
        return cells
    plain = pc.and_(pc.match_substring_regex(text, r"^-?(0|[1-9]\d*)(\.\d+)?$"), pc.less(pc.utf8_length(text), 16))
    return cells.astype(pd.ArrowDtype(pa.float64())) if pc.all(plain).as_py() else cells


def describe_evidence(result: Any) -> None:
    """Say which views of the data the answer rests on, for the methods that learn it."""
    evidence = getattr(result, "evidence", None)
    if evidence is not None and len(evidence) > 1 and evidence["share"].sum() > 0:
        evidence = evidence.sort_values("share", ascending=False, kind="stable")
        shown = evidence[evidence["share"] >= LEAST_SHARE].head(VIEWS)
        parts = [f"{view} {share:.0%}" for view, share in zip(shown["view"], shown["share"], strict=True)]
        rest = f" Less: {few(evidence['view'][len(shown) :])}." * (len(shown) < len(evidence))
        logger.info(f"Evidence: {'; '.join(parts)}.{rest}")


def report_file(options: Namespace, graph: Graph, result: Any, data: Dataset) -> dict[str, Writer]:
    """The writer of the report on the command's result, if one is asked for."""
    if options.report is None:
        return {}
    with stage("Drawing the report"):
        from propagule import report

        draw = getattr(report, f"write_{type(result).__name__.lower()}")  # Such as write_ranking.
        if options.command == "evaluate":
            page = draw(result, title=data.title)
        else:
            rows = own_columns(data) if data.columns else None
            extras = {"significance": True} if getattr(options, "significance", False) else {}
            page = draw(graph, result, names=data.directory.names, rows=rows, title=data.title, **extras)

    def write(path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")

    return {"report": write}
