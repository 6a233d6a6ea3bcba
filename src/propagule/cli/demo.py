"""Write example files, and run the two main jobs on them as a user would."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse

from propagule.cli.parser import make_parser
from propagule.cli.run import perform
from propagule.cli.terminal import printable, say
from propagule.errors import InputError
from propagule.graph.planted import planted_adjacency
from propagule.graph.planted_rings import planted_rings
from propagule.io.outputs.table import write_table

GROUP, OTHERS = 200, 2000
RIGHT_SEEDS, WRONG_SEEDS = 40, 20
LABELS_A_DIGIT, WRONG_LABELS = 10, 10
ACCOUNTS, NEW_ACCOUNTS, KNOWN_FRAUD = 20_000, 2000, 30


def demo(folder: Path, threads: int | None) -> None:
    """Run the demonstration in `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Name another.") from error
    random = np.random.default_rng(0)

    _tell(
        f"1. A network of {GROUP + OTHERS:,} accounts hides a group of {GROUP}. "
        f"We have {RIGHT_SEEDS + WRONG_SEEDS} suspects, and {WRONG_SEEDS} of them are wrong."
    )
    members = _write_network(folder, random)
    files = {"--graph": "edges.csv", "--seeds": "seeds.csv", "-o": "ranking.csv", "--report": "ranking.html"}
    table = _command("rank", files, folder, threads)
    hidden = GROUP - RIGHT_SEEDS
    doubted = table["node"][table["trust"] < 0.5]
    _tell(
        f"Checked against the truth: {table['node'].head(hidden).isin(members).sum()} of the top {hidden} belong to "
        f"the group, and {(~doubted.isin(members)).sum()} of the {len(doubted)} doubtful seeds are wrong."
    )

    _tell(f"2. A table of handwritten digits has {LABELS_A_DIGIT} labels a digit, and {WRONG_LABELS} in all are wrong.")
    truth, wrong = _write_digits(folder, random)
    files = {"--features": "digits.csv", "-o": "labels.csv", "--report": "labels.html"}
    table = _command("classify", files, folder, threads, "--label-column", "digit")
    right = (table["label"] == truth.astype(str))[~table["given"]].mean()
    caught = table["likelier"].iloc[wrong].notna().sum()
    _tell(f"Checked against the truth: {right:.1%} of the answers are right, and {caught} wrong labels are doubted.")
    _tell(f"Open {folder / 'ranking.html'} and {folder / 'labels.html'} in a browser.")

    _write_fraud(folder, random)
    _tell(f"3. Two more tables hold {ACCOUNTS:,} accounts and their payments. This finds the fraud rings among them:")
    files = {"--features": "accounts.csv", "--graph": "payments.csv", "--seeds": "known-fraud.csv"}
    print(f"\n  {_spelt([*_arguments('rank', files, folder), '--why'])}")

    _tell("4. Now try the labelling page. This lets you label more digits, and correct the doubtful labels:")
    files = {"--features": "digits.csv", "--rows": "pictures.csv", "-o": "my-labels.csv"}
    print(f"\n  {_spelt(_arguments('label', files, folder, '--label-column', 'digit'))}")
    _tell("And this lets you review the suspects, one at a time:")
    files = {"--graph": "edges.csv", "--seeds": "seeds.csv", "-o": "my-verdicts.csv"}
    print(f"\n  {_spelt(_arguments('label', files, folder))}")


def _tell(text: str) -> None:
    print()
    say(text, sys.stdout)


def _arguments(job: str, files: dict[str, str], folder: Path, *others: str) -> list[str]:
    arguments = [job, *(part for option, name in files.items() for part in (option, str(folder / name)))]
    return [*arguments[:3], *others, *arguments[3:]]


def _spelt(arguments: list[str]) -> str:
    """A command to print on one unbroken line, so that it can be copied."""
    return f"propagule {printable(shlex.join(arguments))}"


def _command(job: str, files: dict[str, str], folder: Path, threads: int | None, *others: str) -> pd.DataFrame:
    arguments = _arguments(job, files, folder, *others) + (["--threads", str(threads)] if threads else [])
    print(f"\n$ {_spelt(arguments)}", flush=True)
    return perform(make_parser().parse_args(arguments), on_screen=True).table


def _write_network(folder: Path, random: np.random.Generator) -> np.ndarray:
    """A planted network and its seeds. Returns the ids of the group's members."""
    adjacency, classes = planted_adjacency((GROUP, OTHERS), (8, 12), 5)
    ids = np.char.mod("account-%04d", random.permutation(len(classes)))
    sources, targets = sparse.triu(adjacency).nonzero()
    edges = pd.DataFrame({"source": ids[sources], "target": ids[targets]})
    write_table(edges.sort_values(["source", "target"]), folder / "edges.csv")
    counts = enumerate([RIGHT_SEEDS, WRONG_SEEDS])
    seeds = np.concatenate([random.choice(ids[classes == kind], count, replace=False) for kind, count in counts])
    write_table(pd.DataFrame({"node": np.sort(seeds)}), folder / "seeds.csv")
    return ids[classes == 0]


def _write_fraud(folder: Path, random: np.random.Generator) -> None:
    """Accounts and their payments, newer accounts, the fraud that is known, and all of it."""
    accounts, payments, fraud = planted_rings(ACCOUNTS + NEW_ACCOUNTS)
    accounts = accounts.rename_axis("account").reset_index()
    old, new = accounts[:ACCOUNTS], accounts[ACCOUNTS:]
    among_old = payments["payer"].isin(old["account"]) & payments["payee"].isin(old["account"])
    tables = {
        "accounts": old,
        "new-accounts": new,
        "payments": payments[among_old].round(2).query("amount > 0"),
        "known-fraud": old[fraud[:ACCOUNTS]].sample(KNOWN_FRAUD, random_state=random).sort_index()[["account"]],
        "all-fraud": accounts[fraud][["account"]],
    }
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")


def _write_digits(folder: Path, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """scikit-learn's digits with a few labels. Returns the true digits and the rows whose labels are wrong."""
    from sklearn.datasets import load_digits

    digits = load_digits(as_frame=True)
    truth = digits.target.to_numpy()
    rows = np.concatenate([random.choice(np.flatnonzero(truth == digit), LABELS_A_DIGIT, False) for digit in range(10)])
    wrong = random.choice(rows, WRONG_LABELS, replace=False)
    shown = pd.Series(truth[rows], index=rows, dtype="Int64")
    shown[wrong] = (truth[wrong] + random.integers(1, 10, WRONG_LABELS)) % 10
    table = digits.data.astype(int)
    table.insert(0, "digit", shown)
    write_table(table, folder / "digits.csv")
    _write_pictures(folder, digits.images)
    return truth, wrong


def _write_pictures(folder: Path, images: np.ndarray) -> None:
    """A file for each digit, whose ink runs from 0 to 16, and the table that names them."""
    (folder / "pictures").mkdir(exist_ok=True)
    names = [f"pictures/{row}.png" for row in range(len(images))]
    for name, image in zip(names, images, strict=True):
        Image.fromarray((255 - 15 * image).astype(np.uint8)).save(folder / name)
    write_table(pd.DataFrame({"picture": names}), folder / "pictures.csv")
