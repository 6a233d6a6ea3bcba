"""The options that commands share. This imports nothing heavy, so that `--help` is instant."""

import argparse
from pathlib import Path
from typing import Any

ROLES = ["number", "category", "date", "text", "link", "id", "label", "unused"]


def input_file(text: str) -> Path:
    """A file to read. It must exist, and no output may replace it."""
    return Path(text)


def output_file(text: str) -> Path:
    """A file to write. Its place is checked before the work starts."""
    return Path(text)


def table_file(text: str) -> Path | None:
    """An output whose ending must name a format of tables. A dash means no file."""
    return None if text == "-" else Path(text)


INPUT: dict[str, Any] = {"type": input_file, "metavar": "FILE"}
OUTPUT: dict[str, Any] = {"type": output_file, "metavar": "FILE"}
TABLE_OUTPUT: dict[str, Any] = {"type": table_file, "metavar": "FILE"}
COLUMN: dict[str, Any] = {"metavar": "COLUMN"}
# An option that takes several values may also be repeated.
SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


def positive(text: str) -> int:
    """A count."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def column_or_none(text: str) -> str | bool:
    """A column, or False for the word none."""
    return text.lower() != "none" and text


def column_role(text: str) -> tuple[str, str]:
    """A column and its role, from COLUMN=ROLE."""
    name, _, role = text.rpartition("=")
    if not name or role not in ROLES:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=ROLE, with one of the roles {', '.join(ROLES)}")
    return name, role


class _Graphs(argparse.Action):
    """Collect the files of edges, and beside them their names as typed, since a path loses a slash of s3://."""

    def __call__(self, parser: argparse.ArgumentParser, options: Any, values: Any, flag: str | None = None) -> None:
        options.graph = [*(options.graph or []), *map(Path, values)]
        options.graph_urls = [*getattr(options, "graph_urls", []), *values]


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options that the user passed, as keyword arguments."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def paths(options: argparse.Namespace, *names: str) -> list[Path]:
    """The files that the named options were given."""
    values = given(options, *names).values()
    return [path for value in values for path in (value if isinstance(value, list) else [value])]


def add_data(command: argparse.ArgumentParser) -> None:
    """The files that hold the nodes."""
    add = command.add_argument_group("data").add_argument
    formats = "text, Excel, Parquet, JSON, .mtx, .graphml, .gml, .gexf, .sif, .net, .npz or .h5ad"
    add("--graph", metavar="FILE", nargs="+", action=_Graphs, help=f"edges, a layer a file: {formats}")
    add("--features", **INPUT, help="one row a node: text, Excel, Parquet, JSON, .npy, .npz or .h5ad")
    add("--rows", **INPUT, help="a table of ids, labels or text, in the order of the features")
    add("--names", **INPUT, help="a table of ids and names: translates seeds and labels, and names the output")


def add_reading(command: argparse.ArgumentParser) -> None:
    """How the files of `add_data` are read."""
    add = command.add_argument_group("reading edges").add_argument
    add("--source", **COLUMN, help="one end of each edge")
    add("--target", **COLUMN, help="the other end")
    add("--weight", **COLUMN, type=column_or_none, help="the edges' weights, or 'none'")
    add("--min-weight", type=float, metavar="X", help="drop edges lighter than this")
    add("--layer", **COLUMN, help="the layer of each edge, such as its kind or its source of evidence")
    add("--directed", action="store_true", default=None, help="each edge is an arrow from source to target")
    add("--bipartite", action=argparse.BooleanOptionalAction, help="whether each of the two columns has its own ids")
    add_reading_text(command)
    add = command.add_argument_group("reading features").add_argument
    add("--id-column", **COLUMN, type=column_or_none, help="the rows' ids, or 'none'")
    add("--label-column", **COLUMN, help="the labels, which never become a feature")
    add("--ignore-column", **COLUMN, **SEVERAL, default=[], help="columns that are not features")
    add("--column", type=column_role, metavar="COLUMN=ROLE", **SEVERAL, help=f"one of: {', '.join(ROLES)}")
    add("--link", **COLUMN, **SEVERAL, help="the columns whose shared values link rows, such as devices; or 'none'")
    add("--text-model", metavar="NAME", help="embed text with this model, from Hugging Face or a folder")
    add("--embedding", metavar="KEY", help="of a .h5ad file: a key of obsm, a layer, raw or X (default: X_pca or X)")
    add("--metric", default="auto", choices=["auto", "euclidean", "cosine"], help="how rows are compared")


def add_reading_text(command: argparse.ArgumentParser) -> None:
    """How files of text are read."""
    add = command.add_argument_group("reading text").add_argument
    add("--encoding", metavar="NAME", help="of the text files, such as cp1252 or utf-16 (default: UTF-8)")
    add("--header", **INPUT, **SEVERAL, help="files whose first row names the columns")
    add("--no-header", **INPUT, **SEVERAL, help="files whose first row is data")


def add_threads(command: argparse.ArgumentParser) -> None:
    """The number of threads."""
    command.add_argument("--threads", type=positive, metavar="N", help="threads to use (default: every core)")


def add_known(command: argparse.ArgumentParser, *, seeds: bool, labels: bool) -> Any:
    """The seeds or labels. Returns the function that adds a further option to their group."""
    add = command.add_argument_group("what is known").add_argument
    if seeds:
        add("--seeds", **INPUT, **SEVERAL, help="ids, one a line; or a table; or a .gmt file of sets")
        add("--seed-weight", **COLUMN, type=column_or_none, help="the seeds' weights, or 'none'")
        add("--seed-p-value", **COLUMN, help="p-values, which weigh the seeds by -log10 p")
        add("--verdict-column", **COLUMN, type=column_or_none, help="tells seeds from negatives, or 'none'")
        add("--confirmed", metavar="WORD", **SEVERAL, default=[], help="the verdicts that mark a seed")
        add("--cleared", metavar="WORD", **SEVERAL, default=[], help="the verdicts that mark a negative")
    if labels:
        add("--labels", **INPUT, **SEVERAL, default=[], help="tables of nodes and labels; a later one wins")
        add("--unknown", metavar="WORD", **SEVERAL, default=[], help="words that mean there is no label")
    add("--node-column", **COLUMN, help="the nodes in those files")
    return add


def add_output(command: argparse.ArgumentParser, *, report: bool = True, cluster: bool = False) -> Any:
    """Where the results go. Returns the function that adds a further option to their group."""
    if cluster:
        command.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, from Parquet edges")
    add = command.add_argument_group("output").add_argument
    formats = ".csv, .tsv, .xlsx or .parquet" + "; .h5ad for rank and classify; .graphml for rank" * cluster
    add("-o", "--output", **TABLE_OUTPUT, help=f"{formats} (default: a short table, or CSV into a pipe)")
    if report:
        add("--report", **OUTPUT, help="also write a self-contained HTML page")
    return add
