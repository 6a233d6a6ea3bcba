"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from propagule.cli import main
from propagule.cli.parser import make_parser

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("propagule ")]


def pages_with(found):
    return pytest.mark.parametrize("page", [page for page in PAGES if found(page)], ids=lambda page: page.name)


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "propagule-demo"
    assert main(["demo", str(folder)]) == 0
    return folder


@pages_with(lambda page: blocks(page, "python"))
def test_the_python_examples_run_on_the_demos_files(page, demo_folder, monkeypatch, request):
    monkeypatch.chdir(demo_folder)
    code = "\n".join(blocks(page, "python"))
    names = {"ADDRESS": request.getfixturevalue("cluster").scheduler_address} if "ADDRESS" in code else {}
    exec(compile(code, str(page), "exec"), names)


def test_the_readmes_commands_run_on_the_demos_files(demo_folder, monkeypatch):
    monkeypatch.chdir(demo_folder)
    assert [main(words) for words in commands(README)] == [0] * 4


@pages_with(commands)
def test_every_command_shown_is_valid(page):
    for words in commands(page):
        assert make_parser().parse_args(words).command == words[0]


@pages_with(bool)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
