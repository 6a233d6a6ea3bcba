"""What the page can show of a node: its name, its own columns, its pictures and its neighbours."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from propagule.api.paths import Route
from propagule.engine.protocol import Engine
from propagule.graph.graph import Graph
from propagule.ids import texts
from propagule.io.formats.table import Columns
from propagule.io.inputs.names import Directory
from propagule.io.inputs.rounds import name_beside_results
from propagule.report.page import OWN_COLUMNS, text

# These bound what one item sends to the browser.
CELLS, CELL_LENGTH, NEIGHBOURS = 60, 20_000, 12
# The pictures that every browser shows, and that cannot hold a script.
PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
PICTURE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")


@dataclass(frozen=True, eq=False)
class Items:
    """The nodes of `graph` with their own `columns`, in node order. Pictures are named relative to `folder`."""

    graph: Graph
    directory: Directory
    columns: pd.DataFrame
    folder: Path

    def name(self, row: int) -> str:
        """The display name, or else the id."""
        names = self.directory.names
        return (names is not None and text(names[row])) or f"{'Row ' * self._numbered}{text(self._id(row))}"

    def caption(self, row: int) -> str:
        """One line that recalls the node: its text where the rows have sentences, or else its name."""
        return self.summary(row) or self.name(row)

    def summary(self, row: int) -> str:
        """The start of the row's text, if it has any."""
        return "" if self._prose is None else text(self.columns[self._prose].array[row])

    def describe(self, row: int) -> dict[str, Any]:
        """Everything to show of one node. A picture is the place of the cell that names it."""
        cells = self._cells(row)
        name, node = self.name(row), self._id(row)
        return {
            "row": row,
            "name": name,
            "id": None if self._numbered or name == node else node,
            "cells": [
                {"column": str(column), "text": cell[:CELL_LENGTH], "prose": column == self._prose or len(cell) > 80}
                for column, cell in zip(self.columns.columns[:CELLS], cells[1:], strict=False)
                if cell
            ],
            "pictures": [place for place, cell in enumerate(cells) if cell.lower().endswith(PICTURE_ENDINGS)],
        }

    def picture(self, row: int, place: int) -> tuple[Path, str] | None:
        """The file that a row's cell names, and its media type, if it really is a picture on this machine."""
        name = "".join(self._cells(row)[place : place + 1])
        if not name.lower().endswith(PICTURE_ENDINGS) or name.replace("\\", "/").startswith("//"):
            return None
        for path in self.folder / name, Path(name):
            try:
                if path.is_file():
                    with Image.open(path, formats=PICTURE_FORMATS) as image:
                        return path, image.get_format_mimetype() or ""
            except (OSError, ValueError, Image.DecompressionBombError):
                continue
        return None

    def neighbours(self, row: int, labelled: list[int]) -> tuple[dict[int, list[str]], int]:
        """A few of a node's neighbours with the ways in which each is linked to it, and the count of all.

        The `labelled` come first, and then those that are linked most strongly, in any layers.
        """
        layers, start = self.graph.layers, np.zeros(len(self.graph), np.float32)
        start[row] = 1
        strengths, ways = np.zeros(len(start)), []
        for layer, undirected in zip(layers, self._telling, strict=True):
            name = text(f"{layer.name} {layer.shared_value(row)}" if layer.link else layer.name * (len(layers) > 1))
            # The incoming edges of the other nodes are those that leave this one.
            arrows = [(f"{name} out", layer.incoming), (f"{name} in", layer.outgoing)]
            for way, edges in arrows if layer.outgoing else [(name, undirected)]:
                assert edges is not None
                weights = edges.product(start)
                rows = np.flatnonzero(weights > 0)
                strengths[rows] += weights[rows] / weights[rows].sum()
                ways.append((way.strip(), rows))
        rows = np.flatnonzero(strengths)
        first = rows[np.lexsort((-strengths[rows], ~np.isin(rows, labelled)))[:NEIGHBOURS]].tolist()
        return {other: [way for way, rows in ways if way and other in rows] for other in first}, len(rows)

    def links(self, rows: list[int]) -> list[list[int]]:
        """The pairs of places in `rows` that are neighbours."""
        linked = sum(edges.subgraph(np.array(rows)).toarray() for edges in self._telling) if rows else [[0]]
        return np.argwhere(np.triu(linked)).tolist()

    def line(self, row: int) -> dict[str, str]:
        """A row's line in the file of answers, by column, with no label yet."""
        copies = {str(name): _whole(cells[row].as_py()) for name, cells in self.copied.items()}
        return {"node": self._id(row), "label": ""} | copies

    @cached_property
    def copied(self) -> Columns:
        """The columns that go with a mere row number into the file of answers, so that the row can be found again."""
        copied: Columns = {}
        for name in sorted(self.columns, key=lambda name: name != self._prose) if self._numbered else []:
            cells = texts(pa.chunked_array([pa.array(self.columns[name])]))
            if (pc.max(pc.utf8_length(cells)).as_py() or 0) <= CELL_LENGTH:
                copied[name_beside_results(name)] = pa.chunked_array([cells])
            if len(copied) == OWN_COLUMNS:
                break
        return copied

    def _id(self, row: int) -> str:
        return str(self.graph.nodes[row])

    def _cells(self, row: int) -> list[str]:
        """The id, which may be a picture's name too, and then the own columns."""
        return [self._id(row), *(_whole(cells.iloc[row]) for _, cells in self.columns.iloc[:, :CELLS].items())]

    @cached_property
    def _telling(self) -> list[Engine]:
        """Each layer's edges, less those of identifiers that a crowd shares, such as "unknown"."""
        return [Route(layer.edges).telling() for layer in self.graph.layers]

    @cached_property
    def _numbered(self) -> bool:
        return isinstance(self.graph.nodes, pd.RangeIndex) and all(layer.link for layer in self.graph.layers)

    @cached_property
    def _prose(self) -> Any:
        """The column with the most words a cell, if that is more than a name's two."""
        words = {
            column: np.mean([len(_whole(cell).split()) for cell in cells])
            for column, cells in self.columns.iloc[:100, :CELLS].items()
        }
        return max((column for column in words if words[column] > 2), key=words.__getitem__, default=None)


def _whole(cell: Any) -> str:
    return "" if pd.isna(cell) else str(cell)
