"""The commands and their options. This imports nothing heavy, so that `--help` is instant."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

EXAMPLES = """examples:
  propagule demo
  propagule rank     --graph edges.csv --seeds seeds.txt -o ranking.csv
  propagule classify --graph edges.csv --labels labels.csv -o labels-out.csv
  propagule classify --features table.csv --label-column species -o labels-out.csv
  propagule suggest  --features embeddings.npy --rows messages.csv --count 20 -o to-label.csv
  propagule evaluate --graph edges.csv --labels truth.csv
  propagule graph    --features table.csv -o graph.npz

Run propagule COMMAND --help for the options of a command."""

FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}
COLUMN: dict[str, Any] = {"metavar": "COLUMN"}
# An option that takes several values may also be repeated.
SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}. See {self.prog} --help.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *ignored: Any, **others: Any) -> None:
        from importlib.metadata import version

        print(f"propagule {version('propagule')}")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = _Parser(
        prog="propagule",
        description="Rank or label a network or a table from a few labels, some of them wrong.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, usage, purpose, add_options in [
        ("rank", " --seeds FILE", "find more nodes like a few seeds", _rank),
        ("classify", " --labels FILE", "label every node from a few labels", _classify),
        ("suggest", "", "choose the nodes that are most worth labelling next", _suggest),
        ("evaluate", " (--labels FILE | --seeds FILE)", "compare the methods by hiding what is known", _evaluate),
        ("graph", " -o FILE", "build a graph once and save it for the other commands", _graph),
    ]:
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose.capitalize()}. A COLUMN is a name, a position from 1, or 'last'.",
            usage=f"%(prog)s (--graph FILE | --features FILE){usage} [options]",
            prog=f"propagule {name}",
        )
        _inputs(command)
        add_options(command)
        _reading(command)
        _threads(command)
    demo = commands.add_parser("demo", help="write example files and run on them", prog="propagule demo")
    demo.add_argument("folder", nargs="?", type=Path, default="propagule-demo", help="default: %(default)s")
    _threads(demo)
    return parser


def positive(text: str) -> int:
    """A count."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def share(text: str) -> tuple[str, float]:
    """A class and its share, from CLASS=SHARE."""
    name, _, value = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form CLASS=SHARE")
    return name, float(value)


def column_or_none(text: str) -> str | bool:
    """A column, or False for the word none."""
    return text.lower() != "none" and text


def _inputs(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("data").add_argument
    add("--graph", **FILE, help="edges: text, Excel, Parquet, .mtx, .graphml, .gml, .gexf, .npz or .h5ad")
    add("--features", **FILE, help="one row a node: text, Excel, Parquet, .npy, .npz or .h5ad")
    add("--rows", **FILE, help="a table of ids, labels or text, in the order of the features")
    add("--names", **FILE, help="a table of ids and names: translates seeds and labels, and names the output")


def _reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading edges").add_argument
    add("--source", **COLUMN, help="one end of each edge")
    add("--target", **COLUMN, help="the other end")
    add("--weight", **COLUMN, type=column_or_none, help="the edges' weights, or 'none'")
    add("--min-weight", type=float, metavar="X", help="drop edges lighter than this")
    add("--bipartite", action=argparse.BooleanOptionalAction, help="whether each of the two columns has its own ids")
    add = command.add_argument_group("reading features").add_argument
    add("--id-column", **COLUMN, type=column_or_none, help="the rows' ids, or 'none'")
    add("--label-column", **COLUMN, help="the labels, which never become a feature")
    add("--ignore-column", **COLUMN, **SEVERAL, default=[], help="columns that are not features")
    add("--embedding", metavar="KEY", help="of a .h5ad file: a key of obsm, or X (default: X_pca if it is there)")
    add("--metric", default="auto", choices=["auto", "euclidean", "cosine"], help="how rows are compared")


def _threads(command: argparse.ArgumentParser) -> None:
    command.add_argument("--threads", type=positive, metavar="N", help="threads to use (default: every core)")


def _known(command: argparse.ArgumentParser, *, seeds: bool, labels: bool) -> Any:
    add = command.add_argument_group("what is known").add_argument
    if seeds:
        add("--seeds", **FILE, required=not labels, help="ids, one a line; or a table; or a .gmt file of sets")
    if labels:
        add("--labels", **FILE, **SEVERAL, default=[], help="tables of nodes and labels; a later one wins")
        add("--unknown", metavar="WORD", **SEVERAL, default=[], help="words that mean there is no label")
    add("--node-column", **COLUMN, help="the nodes in those files")
    return add


def _output(command: argparse.ArgumentParser, *, report: bool = True, cluster: bool = False) -> Any:
    if cluster:
        command.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, from Parquet edges")
    add = command.add_argument_group("output").add_argument
    add("-o", "--output", **FILE, help=".csv, .tsv or .parquet (default: a short table, or CSV into a pipe)")
    if report:
        add("--report", **FILE, help="also write a self-contained HTML page")
    return add


def _rank(command: argparse.ArgumentParser) -> None:
    add = _known(command, seeds=True, labels=False)
    add("--set-column", **COLUMN, help="rank once for each set named in this column of the seeds")
    add("--negatives", **FILE, help="ids known not to belong")
    add = command.add_argument_group("method").add_argument
    add("--method", default="auto", metavar="NAME", help="auto (default), diffusion, epidemic or pagerank")
    add("--trust-all", action="store_true", default=None, help="auto: doubt no seed")
    add("--damping", type=float, metavar="X", help="pagerank: the chance that a walk goes on")
    add("--threshold", type=float, metavar="X", help="diffusion: the mean score at which to stop")
    add = _output(command, cluster=True)
    add("--top", type=positive, metavar="N", help="write only the N best candidates of each set")
    add("--why", nargs="*", metavar="ID", help="add the seeds behind the best candidates, or behind these nodes")


def _classify(command: argparse.ArgumentParser) -> None:
    _known(command, seeds=False, labels=True)
    add = command.add_argument_group("method").add_argument
    add("--method", default="auto", metavar="NAME", help="auto (default), laplacian, sharpened, ensemble or poisson")
    add("--min-confidence", type=float, metavar="X", help="leave less certain nodes unanswered")
    add("--class-prior", type=share, metavar="CLASS=SHARE", **SEVERAL, help="auto: the classes' true shares")
    add("--n-neighbors", type=positive, metavar="K", **SEVERAL, help="published methods: neighbours of a row")
    add("--mu", type=float, metavar="X", **SEVERAL, help="published methods: the weight of smoothness")
    add("--sharpen", action=argparse.BooleanOptionalAction, help="ensemble: whether its members are sharpened")
    add = _output(command, cluster=True)
    add("--probabilities", action="store_true", help="add a column for each class")


def _suggest(command: argparse.ArgumentParser) -> None:
    _known(command, seeds=False, labels=True)
    _output(command, report=False)("--count", type=positive, default=20, metavar="N", help="default: %(default)s")


def _evaluate(command: argparse.ArgumentParser) -> None:
    _known(command, seeds=True, labels=True)
    add = command.add_argument_group("experiment").add_argument
    add("--method", metavar="NAME", **SEVERAL, help="the methods to compare (default: all)")
    add("--positive", metavar="CLASS", help="compare the rankers at finding this class")
    add("--known", type=float, metavar="N", **SEVERAL, help="labels shown for each class, or their share if under 1")
    add("--wrong", type=float, metavar="X", **SEVERAL, help="the share of shown labels to make wrong")
    add("--draws", type=positive, metavar="N", help="repeats of each setting (default: 10)")
    add("--random-state", type=int, metavar="N", help="seed of the draws (default: 0)")
    _output(command)


def _graph(command: argparse.ArgumentParser) -> None:
    command.add_argument_group("output").add_argument("-o", "--output", **FILE, required=True, help="a .npz file")
