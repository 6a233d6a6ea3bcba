"""Read seeds: a list, a table with weights or verdicts, or many named sets."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.api.known.pvalues import is_p_value, p_value_weights
from propagule.errors import InputError
from propagule.ids import few, fold, texts
from propagule.io.formats.table import Columns, open_table
from propagule.io.inputs.names import NODE_COLUMNS, Directory
from propagule.io.inputs.verdicts import NO, YES, YES_IS_SEED, Verdicts
from propagule.io.opening import extension, parsing, read_text, reading
from propagule.progress import advise, logger
from propagule.tables.cells import NUMBER, to_numbers
from propagule.tables.naming import find_column, first_named

Weights = dict[Hashable, float]
USE_SCORES = " For a score on most nodes, use --scores."


@dataclass(frozen=True)
class SeedColumns:
    """The user's choice of columns in a table of seeds. None looks for one, and False uses none."""

    node: Hashable = None
    sets: Hashable = None
    weight: Hashable = None
    p_value: Hashable = None
    verdicts: Verdicts = field(default_factory=Verdicts)


@dataclass(frozen=True)
class SeedLists:
    """Each set's mapping from node to weight, of which a plain list is the one called None, and the cleared nodes."""

    sets: dict[str | None, Weights]
    negatives: list[Hashable]
    has_verdicts: bool = False


def read_seeds(path: Path, directory: Directory, chosen: SeedColumns | None = None, kind: str = "seeds") -> SeedLists:
    """Read one file. Messages call its nodes `kind`."""
    with reading(path):
        if extension(path) == ".gmt":
            listed, summary = _read_gmt(path), "one set a line"
        else:
            listed, summary = _read_table(path, directory, chosen or SeedColumns())
        if not len(listed):
            raise InputError(f"There are no {kind} in it.")
        frame = listed.to_pandas().assign(row=directory.rows(texts(listed["node"]), kind)).fillna({"verdict": 1})
        found = frame[(frame["row"] >= 0) & (frame["verdict"] != 0)].drop_duplicates(
            ["set", "row", "weight", "verdict"]
        )
        for column, fault in ("verdict", "as both confirmed and cleared"), ("weight", "with two weights"):
            distinct = found.drop_duplicates(["set", "row", column])
            if len(clashes := distinct["node"][distinct.duplicated(["set", "row"])]):
                raise InputError(f"{few(clashes[:1])} is listed {fault}. Keep one.")
        found, cleared = found[found["verdict"] > 0], found["row"][found["verdict"] < 0]
        if len(cleared) and frame["set"].nunique() > 1:
            raise InputError("Cleared rows would count against every set. Move them to a file for --negatives.")
    sets = {
        None if pd.isna(name) else name: dict(zip(directory.nodes[members["row"]], members["weight"], strict=True))
        for name, members in found.groupby("set", sort=False, dropna=False)
    }
    if empty := [name for name in frame["set"].dropna().unique() if name not in sets]:
        advise(f"Left out {len(empty):,} of the sets, which have no seed in the graph: {few(empty)}.")
    counts = {
        "confirmed" if len(cleared) else kind: len(found),
        "cleared": len(cleared),
        "sets": len(sets.keys() - {None}),
    }
    counted = "".join(f"{name}: {count:,}; " for name, count in counts.items() if count)
    logger.info(f"Read {path.name}: {counted}{summary}.")
    return SeedLists(sets, list(directory.nodes[cleared]), not listed["verdict"].null_count)


def merge_seeds(parts: Sequence[SeedLists]) -> SeedLists:
    """The seeds and negatives of several files. Where they differ about a node, the later wins."""
    sets: dict[str | None, Weights] = {}
    negatives: dict[Hashable, None] = {}
    for part in parts:
        cleared = dict.fromkeys(part.negatives)
        confirmed = {node for seeds in part.sets.values() for node in seeds}
        earlier = {node for seeds in sets.values() for node in seeds}
        if changed := len(earlier & cleared.keys()) + len(confirmed & negatives.keys()):
            logger.info(f"Verdicts changed by a later file: {changed:,}.")
        sets = {name: {node: seeds[node] for node in seeds if node not in cleared} for name, seeds in sets.items()}
        sets |= {name: sets.get(name, {}) | seeds for name, seeds in part.sets.items()}
        negatives = {node: None for node in negatives if node not in confirmed} | cleared
    if not any(sets.values()):
        raise InputError(
            "No row is marked as a seed. Name the word that marks one with --confirmed or, if every row is a seed, "
            "pass --verdict-column none."
        )
    if None in sets and len(sets) > 1:
        raise InputError("Some files of seeds hold named sets, and some a plain list. Give each list a column 'set'.")
    return SeedLists(sets, list(negatives))


def _listing(
    nodes: pa.Array, sets: pa.Array | None = None, weights: np.ndarray | None = None, verdicts: np.ndarray | None = None
) -> pa.Table:
    return pa.table(
        {
            "node": nodes,
            "set": pa.nulls(len(nodes), pa.string()) if sets is None else sets.fill_null("(no name)"),
            "weight": np.ones(len(nodes)) if weights is None else weights,
            "verdict": pa.nulls(len(nodes), pa.int8()) if verdicts is None else verdicts,
        }
    ).filter(nodes.is_valid())


def _read_gmt(path: Path) -> pa.Table:
    """A line holds a set's name, a description and its members, with tabs between."""
    with parsing("a GMT file"):
        lines = read_text(path).splitlines()
    sets = [line.split("\t") for line in lines]
    for number, cells in enumerate(sets, 1):
        if len(cells) < 2 and cells[0].strip():
            raise InputError(f"Line {number} is not a name, a description and members, with tabs between.")
    pairs = [(cell, cells[0].strip()) for cells in sets for cell in cells[2:] if cell.strip()]
    return _listing(*(pa.array([pair[part] for pair in pairs], pa.string()) for part in (0, 1)))


def _read_table(path: Path, directory: Directory, chosen: SeedColumns) -> tuple[pa.Table, str]:
    named = [chosen.node, chosen.sets, chosen.weight, chosen.p_value, chosen.verdicts.column]
    table = open_table(path, usual_header=False, named=named, knows=directory.knows)
    columns = table.read(table.names)
    if chosen == SeedColumns() and (members := _written_across(columns, directory)) is not None:
        return _listing(members), "a list written across"
    # Positions count in the whole table, so they are looked up before any column is set aside.
    node, sets, weight, p_value, verdict = (name and find_column(table.names, name) for name in named)
    sets = sets or first_named(table.names, ["set", "seed set"])
    if weight is None and p_value is None:
        weight = first_named(table.names, ["weight"])
        p_value = None if weight else next(filter(is_p_value, table.names), None)
    candidates = {name: cells for name, cells in columns.items() if name not in (sets, weight, p_value, verdict)}
    if (flag := first_named(list(candidates), YES_IS_SEED)) and _is_flag(columns[flag]):
        del candidates[flag]
    if node is None and not candidates:
        raise InputError("There is no column of nodes in it.")
    node = node or directory.choose_ids(candidates, None, NODE_COLUMNS)
    nodes = texts(columns[node])
    others = {name: cells for name, cells in columns.items() if name not in (node, sets, weight, p_value)}
    if list(others) == [2] and (weight, p_value) == (None, None) and not verdict and _are_weights(others[2], chosen):
        weight = 2
        del others[2]
    verdict, verdicts = replace(chosen.verdicts, column=verdict).read(others) or (None, None)
    others.pop(verdict, None)

    weights = None
    if p_value:
        weights = p_value_weights(
            table.numbers(columns[p_value], p_value, "Give a number, or pass --seed-weight none.")
        )
    elif weight:
        counted = nodes if verdicts is None else pc.if_else(verdicts > 0, nodes, None)
        weights = _weights(columns[weight], counted, table.decimal_mark)
    listed = _listing(directory.qualified(nodes, node), texts(columns[sets]) if sets else None, weights, verdicts)
    uses = {"ids": node, "sets": sets, "weights": weight, "weights as −log₁₀ p": p_value, "verdicts": verdict}
    summary = ", ".join(f"{use} from column {name!r}" for use, name in uses.items() if name)
    return _split_lists(listed, directory), summary + f", not using {few(others)}" * bool(others)


def _is_flag(column: pa.ChunkedArray) -> bool:
    return (YES | NO).issuperset(fold(texts(column)).drop_null().unique().to_pylist())


def _are_weights(column: pa.ChunkedArray, chosen: SeedColumns) -> bool:
    """Whether a second column with no header holds weights. Small p-values would put the weakest seeds first."""
    cells = texts(column).drop_null().to_pylist()
    if not all(map(NUMBER.fullmatch, cells)) or {*chosen.verdicts.confirmed, *chosen.verdicts.cleared} & set(cells):
        return False
    numbers = pd.to_numeric(pd.Series(cells, dtype=str).str.replace(",", "."), errors="coerce")
    if set(numbers) == {0, 1}:
        return False
    if numbers.nunique() > 1 and numbers.between(0, 1).all() and (numbers.min() < 1e-3 or numbers.max() <= 0.05):
        raise InputError(
            "Column 2 has no header, and looks like p-values, of which the smallest should count most. If so, pass "
            "--seed-p-value 2. Otherwise pass --seed-weight 2, or --seed-weight none." + USE_SCORES
        )
    return True


def _written_across(columns: Columns, directory: Directory) -> pa.Array | None:
    """The members of a list that is written across, as "a, b, c", on one line or several."""
    if len(columns) < 2 or 1 not in columns:
        return None
    first, *others = (texts(column).drop_null() for column in columns.values())
    rest = pa.concat_arrays(others)
    are_numbers = all(map(NUMBER.fullmatch, rest.to_pylist()))
    if len(columns[1]) == 1:
        is_list = len(rest) != 1 or not are_numbers or directory.knows(rest)[0]
    else:  # Weights and verdicts may be spelt like nodes, but they are numbers or they repeat.
        is_list = not are_numbers and 2 * len(rest.unique()) > len(rest) > 1
        is_list = is_list and all(directory.knows(cells).mean() > 0.5 for cells in (first, rest) if len(cells))
    return pa.concat_arrays([first, rest]) if is_list else None


def _weights(column: pa.ChunkedArray, nodes: pa.Array, mark: str | None) -> np.ndarray:
    """A seed with no weight beside it weighs 1."""
    cells = texts(column).fill_null("1")
    weights = to_numbers(pa.chunked_array([cells]), "weight", mark)[0].to_numpy()
    if not (sound := (np.isfinite(weights) & (weights > 0)) | np.asarray(nodes.is_null())).all():
        row = int(sound.argmin())
        raise InputError(
            f"The weight of {nodes[row].as_py()!r} is {cells[row].as_py()!r}. Give a positive number." + USE_SCORES
        )
    return np.where(nodes.is_null(), 1.0, weights)


def _split_lists(listed: pa.Table, directory: Directory) -> pa.Table:
    """One row for each member of a cell such as "a;b;c", unless the whole cell is an id."""
    cells = listed["node"].combine_chunks()
    is_list = pc.and_(pc.match_substring(cells, ";"), ~directory.knows(cells))
    members = pc.split_pattern(cells.filter(is_list), ";")
    split = listed.filter(is_list).take(pc.list_parent_indices(members)).set_column(0, "node", members.flatten())
    return pa.concat_tables([listed.filter(pc.invert(is_list)), split.filter(pc.not_equal(split["node"], ""))])
