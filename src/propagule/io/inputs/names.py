"""Find nodes by the ids or the other names that users' files call them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.graph.edges.columns import SAMPLE_ROWS
from propagule.graph.joins import qualified
from propagule.ids import as_index, as_text, few, fold, locate, loose, sole_match, texts, unknown_message
from propagule.io.formats.table import Columns, open_table
from propagule.io.opening import reading
from propagule.io.outputs.table import unescape
from propagule.progress import advise, logger
from propagule.tables.naming import find_column, first_named, is_row_number, name_words

NODE_COLUMNS = ["node", "seed", "seeds", "id"]
NAME_COLUMNS = ["preferred name", "symbol", "gene symbol", "gene name", "name", "alias", "label"]
# The sources under which STRING lists a protein's usual symbol among its aliases, the most trusted first.
USUAL_NAME_SOURCES = [rf"(?i)({ends})(\s|$)" for ends in ("HGNC_symbol|preferred_name", "GN_Name", "RefSeq_gene")]


@dataclass(frozen=True)
class Directory:
    """The ids of the nodes and, if there are any, pairs of an id and another name, with the best names first."""

    nodes: pd.Index
    aliases: pa.Table | None = None  # Columns `id` and `name`. The ids need not be nodes.
    shown: bool = True  # Whether the names are worth showing beside the ids.
    official: int = 0  # So many of the first aliases are official names, which win over other nodes' synonyms.
    prefix: str | None = None  # Of the second kind of node, in a bipartite graph whose two columns share ids.
    columns: Columns = field(default_factory=dict)  # The nodes' own, by any of which another file may name them.

    def knows(self, cells: Sequence[str] | pa.Array) -> np.ndarray:
        """Which cells are ids or names, however `loose` their spelling."""
        wanted = loose(unescape(cells if isinstance(cells, pa.Array) else pa.array(cells, pa.large_string())))
        present = self._spellings.filter(pc.is_in(self._spellings, wanted))  # Hashes the few, not the millions.
        return np.asarray(pc.is_in(wanted, present, skip_nulls=True))

    def rows(self, cells: pa.Array, kind: str) -> np.ndarray:
        """The row that each cell names, or -1. Unknown and ambiguous ones are reported, as `kind`."""
        cells = unescape(cells.cast(pa.large_string()))
        rows = sole_match(self._ids, cells)
        ambiguous = np.zeros(len(rows), dtype=bool)
        if self.aliases is not None:
            for spell in (lambda text: text), fold:
                names, ids = spell(texts(self.aliases["name"])), self.aliases["id"]
                for count in self.official, len(names):
                    lost = np.flatnonzero((rows < 0) & ~ambiguous)
                    rows[lost], ambiguous[lost] = self._by_name(spell(cells.take(lost)), names[:count], ids[:count])
        lost = np.flatnonzero((rows < 0) & ~ambiguous)
        rows[lost] = locate(self.nodes, cells.take(lost))

        remarks = []
        if len(unknown := cells.filter((rows < 0) & ~ambiguous).unique()):
            remarks.append(unknown_message(kind, unknown, self.nodes))
            if self.names is not None:
                remarks[0] += f" Its names look like {few(self.names.dropna()[:3])}."
        if len(unclear := cells.filter(ambiguous).unique()):
            assert self.aliases is not None
            owners = self.aliases["id"].filter(pc.equal(fold(texts(self.aliases["name"])), fold(unclear)[0])).unique()
            remarks.append(
                f"Left out {len(unclear):,} of the {kind} as ambiguous: {few(unclear.to_pylist())}. "
                f"The first may be {few(owners.to_pylist())}. Give the id instead."
            )
        if remarks and (rows < 0).all():
            raise InputError(" ".join(remarks) + " To translate names, pass --names." * (self.aliases is None))
        for remark in remarks:
            advise(remark)
        return rows

    @cached_property
    def names(self) -> pd.Index | None:
        """One name for each node, or a gap."""
        if self.aliases is None or not self.shown:
            return None
        return as_index(self.aliases["name"].take(pc.index_in(self._ids, self.aliases["id"])))

    def choose_ids(self, columns: Columns, named: Hashable, usual: Sequence[str]) -> Hashable:
        """The column of a table that names nodes: the user's choice, one of the `usual` names, or the one that fits."""
        if named is not None:
            return find_column(list(columns), named)
        if (column := first_named(list(columns), usual)) is not None and self._share(columns[column]) > 0:
            return column
        shares = {name: self._share(cells) for name, cells in columns.items() if not is_row_number(name)}
        fitting = [name for name, share in shares.items() if share >= 0.5]
        first = next(iter(shares or columns))
        unnamed = [
            name
            for name, cells in columns.items()
            if is_row_number(name) and (self._share(cells) >= 0.5 or not pc.all(pc.utf8_is_digit(texts(cells))).as_py())
        ]
        if unnamed and not any(shares.values()):  # The row labels that R and pandas save.
            return unnamed[0]
        # Where ids are numbers, counts and classes fit too. Custom settles that only in the simplest tables.
        is_simple = len(shares) <= 2 or first == 1
        if not fitting or (is_simple and shares[first] > 0 and (first in fitting or len(fitting) > 1)):
            return first
        if len(fitting) > 1:
            raise InputError(f"The nodes could be in any of the columns {few(fitting)}. Name one with --node-column.")
        return fitting[0]

    def qualified(self, cells: pa.Array, column: Hashable) -> pa.Array:
        """The ids that the cells under this header mean.

        Under the name of one of the nodes' own columns, they are looked up there. Under the name of a bipartite
        graph's second column, they gain the prefix that they have there.
        """
        if (ids := self._through_column(cells, column)) is not None:
            return ids
        if self.prefix is None:
            return cells
        cells, prefixed = qualified(cells, column, self.prefix), qualified(cells, self.prefix, self.prefix)
        says_nothing = not isinstance(column, str) or first_named([column], NODE_COLUMNS) is not None
        twins = cells.filter(pc.and_(pc.not_equal(cells, prefixed), self.knows(prefixed) & self.knows(cells))).unique()
        if says_nothing and len(twins):
            advise(
                f"Both kinds of node have the ids {few(twins.to_pylist())}. They are read as those of the edges' first "
                f"column. For those of {self.prefix!r}, put that name above them as the header."
            )
        return cells

    def _through_column(self, cells: pa.Array, header: Hashable) -> pa.Array | None:
        name = first_named(list(self.columns), [" ".join(name_words(header))]) if isinstance(header, str) else None
        if name is None or is_row_number(name) or header == "node" or pa.types.is_nested(self.columns[name].type):
            return None
        own = texts(self.columns[name])
        if 2 * pc.is_in(cells, own, skip_nulls=True).true_count <= len(cells) - cells.null_count:
            return None
        if pc.count_distinct(own).as_py() < len(own) - own.null_count:
            if isinstance(self.nodes, pd.RangeIndex):
                raise InputError(f"The table's column {name!r} has repeats, so it cannot say which row is meant.")
            return None
        logger.info(f"The nodes are looked up in the table's column {name!r}. --id-column names the output by it.")
        found = self._ids.take(pc.index_in(cells, own, skip_nulls=True))
        return pc.coalesce(found, pc.utf8_replace_slice(cells, 0, 0, f"{name}="))  # So that it passes for no id.

    def _share(self, column: pa.ChunkedArray) -> float:
        cells = texts(column.drop_null()[:SAMPLE_ROWS])
        leading = pc.replace_substring_regex(cells, ";.*", "")  # A cell may list several.
        return float((self.knows(cells) | self.knows(leading)).mean()) if len(cells) else 0.0

    def _by_name(self, wanted: pa.Array, names: pa.Array, ids: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the names that belong to one id, and a mask of those that belong to several."""
        pairs = pa.table({"name": names, "id": ids}).filter(pc.is_in(names, wanted))
        pairs = pairs.group_by(["name", "id"], use_threads=False).aggregate([])
        places = sole_match(pairs["name"].combine_chunks(), wanted)
        rows = np.append(sole_match(self._ids, pairs["id"].combine_chunks()), -1)[places]
        return rows, pc.is_in(wanted, pairs["name"]).to_numpy(zero_copy_only=False) & (places < 0)

    @cached_property
    def _ids(self) -> pa.Array:
        return as_text(self.nodes)

    @cached_property
    def _spellings(self) -> pa.Array:
        return loose(self._ids if self.aliases is None else pa.concat_arrays([self._ids, texts(self.aliases["name"])]))


def read_names(path: Path, plain: Directory) -> Directory:
    """Add the names in a table of ids and names. An id may have many rows."""
    with reading(path):
        table = open_table(path, usual_header=True, knows=plain.knows)
        columns = table.read(table.names)
        if len(columns) < 2:
            raise InputError("A file of names needs two columns: the ids, and their names.")
        id_column = plain.choose_ids(columns, None, ["id", "node"])
        others = [name for name in columns if name != id_column]
        name_column = first_named(others, NAME_COLUMNS) or others[0]
        aliases = pa.table({"id": texts(columns[id_column]), "name": texts(columns[name_column])})
        official = 0
        if (source := first_named(others, ["source"])) is not None:
            sources = texts(columns[source]).fill_null("").dictionary_encode()
            usual = [np.asarray(pc.match_substring_regex(sources.dictionary, kind)) for kind in USUAL_NAME_SOURCES]
            order = np.select(usual, range(len(usual)), len(usual))[sources.indices]
            official = len(aliases.filter(order < len(usual)).drop_null())
            aliases = aliases.take(np.argsort(order, kind="stable"))
        directory = replace(plain, aliases=aliases.drop_null(), official=official)
        assert directory.names is not None
        if not (named := np.count_nonzero(directory.names.notna())):
            raise InputError(unknown_message("ids", aliases["id"].unique(), plain.nodes))
    logger.info(
        f"Read {path.name}: names for {named:,} nodes; ids from column {id_column!r}, names from {name_column!r}."
    )
    return directory
