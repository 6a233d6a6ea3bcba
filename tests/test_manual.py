"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import shlex
import shutil
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, norm

import propagule as pg
from propagule.cli import main
from propagule.cli.commands import COMMANDS
from propagule.cli.parser import make_parser

ROOT = Path(__file__).parent.parent
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
SCHEDULER = "tcp://SCHEDULER:8786"


class Serving(Exception):
    """Stops `label` once it has chosen its first items, since its server would run for ever."""


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def commands(text):
    lines = "".join(blocks(text, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("propagule ")]


def links(page):
    """The file and the anchor of each link within the project."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


EXAMPLES = [page for page in PAGES if commands(read(page)) or blocks(read(page), "python")]


def write_stand_ins(folder):
    """The files that examples name and the demo does not write."""
    import anndata

    (folder / "edges").mkdir()
    pd.read_csv(folder / "edges.csv").to_parquet(folder / "edges" / "part.parquet")
    table = pd.read_csv(folder / "digits.csv", dtype={"digit": "category"})
    cells = pd.DataFrame({"cell_type": table.pop("digit")}).rename(index="cell-{}".format)
    table.tail(50).to_csv(folder / "new.csv", index=False)
    anndata.AnnData(table.to_numpy(float), cells).write_h5ad(folder / "cells.h5ad")

    edges = pd.read_csv(folder / "edges.csv").replace("account-", "GENE", regex=True)
    edges.to_csv(folder / "interactome.csv", index=False)
    genes = np.unique(edges)
    stat = np.random.default_rng(0).normal(0, 2, len(genes))
    p = 2 * norm.sf(abs(stat))
    scores = {"gene": genes, "log2FoldChange": stat / 2, "stat": stat, "pvalue": p, "padj": false_discovery_control(p)}
    pd.DataFrame(scores).to_csv(folder / "airway.csv", index=False)

    topics = {"late": "My {} has not come after {} days", "refund": "I want money back for the {} that cost {} pounds"}
    texts = [text.format(thing, count) for count in range(30) for thing in ("tent", "lamp") for text in topics.values()]
    pd.DataFrame({"text": texts}).to_csv(folder / "messages.csv", index=False)
    pd.DataFrame({"node": range(10), "label": [*topics] * 5}).to_csv(folder / "answers.csv", index=False)


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "propagule-demo"
    assert main(["demo", str(folder)]) == 0
    write_stand_ins(folder)
    return folder


@each(EXAMPLES)
def test_the_examples_run(page, demo_folder, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "demo"))
    monkeypatch.setattr("uvicorn.Server.run", Mock(side_effect=Serving))
    monkeypatch.setattr("webbrowser.open", lambda _: None)
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    text = read(page)
    if SCHEDULER in text:
        text = text.replace(SCHEDULER, request.getfixturevalue("cluster").scheduler_address)
    if "--text-model" in "".join(blocks(text, "sh")):
        request.getfixturevalue("text_model")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for words in commands(text):
        with pytest.raises(Serving) if words[0] == "label" else nullcontext():
            assert main(words) == 0, words
    exec(compile("\n".join(blocks(text, "python")), str(page), "exec"), {})


@each(PAGES)
def test_links_lead_to_files_and_headings(page):
    broken = [link for link in links(page) if not link[0].exists() or (link[1] and link[1] not in anchors(link[0]))]
    assert broken == []


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES[1:]} - {path for path, _ in links(README)} == set()


def test_the_pages_that_code_names_exist():
    code = "".join(read(file) for folder in ("src", "benchmarks") for file in (ROOT / folder).rglob("*.py"))
    assert [path for path in re.findall(r"docs/[\w/-]+\.md", code) if not (ROOT / path).exists()] == []


def test_the_code_that_pages_name_exists():
    text = "".join(map(read, DOCS.glob("methods/*.md")))
    homes = ROOT, ROOT / "src" / "propagule"
    files = re.findall(r"`(\w+/[\w/]+\.py)`", text)
    assert [file for file in files if not any((home / file).exists() for home in homes)] == []
    benchmarks = {path.stem for path in (ROOT / "benchmarks").iterdir()}
    assert set(re.findall(r"-m benchmarks\.(\w+)", text)) <= benchmarks


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_every_option(command, capsys):
    with pytest.raises(SystemExit):
        make_parser().parse_args([command, "--help"])
    options = set(re.findall(r"^  (--[a-z-]+)", capsys.readouterr().out, re.M))
    assert options
    assert options - set(re.findall(r"--[a-z-]+", read(DOCS / "reference" / "command-line.md"))) == set()


def test_the_reference_has_every_public_name():
    assert set(pg.__all__) - set(re.findall(r"`(\w+)", read(DOCS / "reference" / "python.md"))) == set()
