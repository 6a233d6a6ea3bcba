"""Run the three tutorials, check them against the truth, and redraw their pictures.

python -m benchmarks.tutorials DATA_FOLDER [fraud] [genes] [messages]
"""

import argparse
import re
import shlex
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from PIL import Image

import propagule as pg
from benchmarks.browser import chromium, labelling_page, set_screen, until
from benchmarks.papers_output import IMAGES
from propagule.cli import main as run_command

TUTORIALS = IMAGES.parent / "tutorials"
TEXT_MODEL, LABELS, BATCH = "Xenova/all-MiniLM-L6-v2", 400, 20


def run_page(name: str) -> list[str]:
    """Run a tutorial's commands, but for `label`, whose arguments are returned."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (TUTORIALS / f"{name}.md").read_text(encoding="utf-8"), re.S | re.M)
    commands = [shlex.split(line) for line in "".join(blocks).replace("\\\n", " ").splitlines()]
    commands = [words[1:] for words in commands if words[0] == "propagule"]
    for words in commands:
        if words[0] not in ("demo", "label"):
            print("$ propagule", shlex.join(words), flush=True)
            assert run_command(words) == 0
    return next((words[1:] for words in commands if words[0] == "label"), [])


def photograph(address: str, ready: str, height: int, name: str) -> None:
    """The top of a page, once the element `ready` is there, in few enough colours to be small."""
    with chromium() as browser:
        set_screen(browser, 1100, height)
        browser.get(address)
        until(browser, f"document.querySelector('{ready}')")
        browser.save_screenshot("screen.png")
    Image.open("screen.png").convert("RGB").quantize(256, Image.Quantize.MEDIANCUT).save(IMAGES / name, optimize=True)


def fraud(data: Path) -> None:
    run_command(["demo", "."])
    with labelling_page(*run_page("fraud")) as (address, _):
        photograph(address, "svg", 720, "review-page.png")
    truth, known = (pd.read_csv(f"{name}-fraud.csv")["account"] for name in ("all", "known"))
    leads, scored = pd.read_csv("leads.csv").dropna(subset="rank"), pd.read_csv("scored.csv")
    new = truth.isin(scored["node"]).sum()
    print(*leads["path"].iloc[::10], sep="\n")
    print(f"The top {len(leads)} hold {leads['node'].isin(truth).sum()} of {len(truth) - new - len(known)}.")
    print(f"The top 20 new accounts hold {scored['node'].head(20).isin(truth).sum()} of {new}.")


def genes(data: Path) -> None:
    for name, source in {"airway": "airway_deseq2", "interactome": "interactome_symbols"}.items():
        pd.read_csv(data / "files" / "genes" / f"{source}.csv.gz", dtype=str).to_csv(f"{name}.csv", index=False)
    run_page("genes")
    table = pd.read_csv("genes.csv").drop(columns="z")
    print(table.head(3).to_string(), table.nsmallest(5, "p_value").to_string(), sep="\n")
    photograph(Path("genes.html").resolve().as_uri(), "img", 925, "genes-report.png")


def messages(data: Path) -> None:
    """The data set's own labels stand in for the answers, on the items that the page would show."""
    table, rows = pd.read_csv(data / "mixed" / "banking77.csv.gz"), []
    table[["text"]].to_csv("messages.csv", index=False)
    graph = pg.Graph.from_features(table[["text"]], text_model=TEXT_MODEL)
    while len(rows) < LABELS:
        rows += pg.suggest(graph, table["label"][rows], BATCH)
    table["label"][rows].rename_axis("node").to_csv("answers.csv")
    run_page("messages")
    answers = pd.read_csv("all.csv").query("not given")
    right = answers["label"] == table["label"][answers.index]
    sure = answers["confidence"] >= 0.8
    print(f"Right: {right.mean():.1%}. With a confidence of 0.8: {sure.mean():.1%}, of which {right[sure].mean():.1%}.")


def main() -> None:
    jobs = {job.__name__: job for job in (fraud, genes, messages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    options = parser.parse_args()
    data = options.data.resolve()
    for name in options.jobs:
        with TemporaryDirectory() as folder, chdir(folder):
            jobs[name](data)


if __name__ == "__main__":
    main()
