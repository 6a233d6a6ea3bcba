import io
from dataclasses import dataclass

import pandas as pd
import pytest

from propagule.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), dtype=str, na_filter=False)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a scratch folder. Keywords are the files to write first: `a_csv` is a.csv."""
    monkeypatch.chdir(tmp_path)

    def run(line, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text, encoding="utf-8")
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run
