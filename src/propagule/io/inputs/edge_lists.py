"""Read the edges in a table, so that neither its header nor its totals become nodes."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.dtypes import is_text
from propagule.errors import InputError
from propagule.graph.edges.columns import choose_columns
from propagule.graph.edges.edge_list import EdgeList
from propagule.graph.edges.parsing import parse_edges
from propagule.ids import few
from propagule.io.delimited.layout import HEADER_ADVICE
from propagule.io.formats.footers import without_footer
from propagule.io.formats.table import Columns, TableFile, without_total
from propagule.progress import advise
from propagule.tables.cells import to_numbers

SELDOM = 0.1  # If a smaller share of the edges touch no other, a first row that touches none may well be the header.


def read_edges(table: TableFile, options: dict[str, Any]) -> tuple[EdgeList, str]:
    """The edges, and which column served as what. The options are those of `read_graph`."""
    sample, may_be_header = table.sample(), table.may_be_header
    if options.get("source") is None:
        _refuse_matrix(table, sample)
    chosen = choose_columns(sample, **{role: options.get(role) for role in ("source", "target", "weight", "layer")})
    used = [name for name in (chosen.source, chosen.target, chosen.weight, chosen.layer) if name is not None]
    columns = table.read(used, keep_empty=True)
    if nested := [name for name in used if pa.types.is_nested(columns[name].type)]:
        raise InputError(f"Column {nested[0]!r} holds lists or objects. Give each edge a row of its own.")
    columns = without_footer(columns) if table.is_text else columns
    has_last = [columns[name][-1].is_valid for name in (chosen.source, chosen.target)]
    lone_weight = not all(has_last) and chosen.weight is not None and columns[chosen.weight][-1].is_valid
    columns = without_total(columns, [chosen.source, chosen.target], is_incomplete=lone_weight)
    if table.is_text:
        _drop_point_zero(columns, sample, chosen.source, chosen.target)
    if chosen.weight is not None and is_text(columns[chosen.weight]):
        columns[chosen.weight] = to_numbers(columns[chosen.weight], chosen.weight, table.decimal_mark)[0]
    del table  # It holds the file's bytes.
    frame = pd.DataFrame({name: pd.arrays.ArrowExtensionArray(column) for name, column in columns.items()}, copy=False)
    options = options | vars(chosen) | {"weight": False if chosen.weight is None else chosen.weight}
    edges = parse_edges(frame, **options)
    del frame, columns
    pa.default_memory_pool().release_unused()  # Building the graph can then use the text's memory.
    if may_be_header:
        _doubt_first_edge(edges)
    return edges, str(chosen)


def _refuse_matrix(table: TableFile, sample: pd.DataFrame) -> None:
    """An adjacency matrix saved as text would otherwise pass for edges among the nodes 0 and 1."""
    if table.is_text and len(table.names) > 4:
        cells = sample.iloc[:50, 1:30]
        square = len(table.names) - len(sample) in (0, 1) or len(table.names) > 30
        if square and cells.apply(pd.to_numeric, errors="coerce").notna().all(axis=None):
            raise InputError(
                "It looks like a matrix, not a list of edges. Save an adjacency matrix as .mtx or .npz, pass a table "
                "of features as --features, or name the two columns of nodes with --source and --target."
            )


def _drop_point_zero(columns: Columns, sample: pd.DataFrame, *ends: Hashable) -> None:
    """pandas writes the integers of a column with a gap as 35.0, while the other column still has 35."""
    floats = [end for end in ends if all(re.fullmatch(r"-?\d+\.0", cell) for cell in sample[end].dropna())]
    if len(floats) == 1:
        columns[floats[0]] = pc.replace_substring_regex(columns[floats[0]], r"^(-?\d+)\.0$", r"\1")


def _doubt_first_edge(edges: EdgeList) -> None:
    """Object to a first row of two words that are nowhere else in the file."""
    degrees = sum(np.bincount(end, minlength=len(edges.nodes)) for end in (edges.sources, edges.targets))
    apart = np.take(degrees, edges.sources) + np.take(degrees, edges.targets) == 2
    if apart[0]:
        first = few(edges.nodes[[edges.sources[0], edges.targets[0]]])
        doubt = f"The first row, {first}, may be a header: no other row has either name."
        if apart.mean() < SELDOM:
            raise InputError(f"{doubt} {HEADER_ADVICE}")
        advise(f"{doubt} It is read as an edge, like others that stand apart. {HEADER_ADVICE}")
