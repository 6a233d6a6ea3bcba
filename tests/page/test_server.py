"""What the server answers, and what it refuses."""

import json
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from PIL import Image

from propagule.cli import main

ANSWER = {"row": 0, "label": "a"}


def test_only_this_machines_page_with_the_token_gets_in(serve):
    page = serve()
    host, port = page.listener.getsockname()
    assert host == "127.0.0.1"
    for path in "/", "/page.js", "/state", "/picture/0", "/predictions.csv":
        assert page.ask(path, token="").status == 403
    for fault in (
        {"token": "token=wrong"},
        {"token": "token=%C3%A9"},
        {"Host": f"other.example:{port}"},
        {"Host": "localhost:1@other.example"},
        {"Origin": "http://other.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
    ):
        assert page.ask("/state", **fault).status == page.ask("/answer", ANSWER, **fault).status == 403
    assert not Path("answers.csv").exists()
    reply = page.ask("/answer", ANSWER, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")
    assert reply.status == 200
    assert "default-src 'none'" in reply.getheader("Content-Security-Policy")


def test_the_browsers_address_works_once(serve):
    page = serve()
    first, second = (page.ask("/", token=urlsplit(page.ticket).query) for _ in range(2))
    assert page.address.endswith(first.getheader("Location"))
    assert second.status == 403


def test_bad_requests_change_nothing(serve):
    page = serve()
    bodies = [b"{", b"\xff", b"[" * 5000, [], {"row": 0}, *({**ANSWER, "row": row} for row in (-1, 90, 0.5, None, "²"))]
    bodies += [{**ANSWER, "label": label} for label in (1, "a;b", " ", "a\0", "\ud800", "a" * 201, "a" * 20_000)]
    assert {page.ask("/answer", body).status for body in bodies} <= {400, 409, 413}
    assert page.ask("/undo", {}).status == page.ask("/predictions.csv").status == 409
    assert not Path("answers.csv").exists()


def test_a_second_tab_replaces_no_answer_that_it_has_not_seen(serve):
    page = serve()
    page.ask("/answer", ANSWER)
    assert page.ask("/answer", {"row": 0, "label": "b", "seen": None}).status == 409
    page.ask("/skip", {"row": 0})
    assert page.session.labels == {0: "a"}
    page.ask("/answer", {"row": 0, "label": "b", "seen": "a"})
    assert page.session.labels == {0: "b"}


def test_only_pictures_that_the_table_names_are_served(serve):
    Path("data").mkdir()
    for name in "named.png", "other.png":
        Image.new("RGB", (4, 4)).save(f"data/{name}")
    Path("data/text.png").write_text("<script>")
    names = ["named.png", "text.png", "missing.png", "../table.csv", "nul\0.png", *[None] * 84, "last"]
    pd.DataFrame({"file": names}).to_parquet("data/rows.parquet")
    page = serve("--features", "table.csv", "--rows", "data/rows.parquet")
    (place,) = json.loads(page.ask("/state", query="row=0").body)["item"]["pictures"]
    reply = page.ask(f"/picture/{place}", query="row=0")
    assert (reply.body, reply.getheader("Content-Type")) == (Path("data/named.png").read_bytes(), "image/png")
    assert {page.ask(f"/picture/{place}", query=f"row={row}").status for row in range(1, 6)} == {404}
    for path in "/picture/99", "/picture/other.png", "/data/other.png", "/picture/../table.csv":
        assert page.ask(path, query="row=0").status == 404


def test_the_download_has_every_answer_and_no_formula(serve):
    page = serve()
    for row, label in (0, "=1+1"), (30, "b"), (60, "c"):
        page.ask("/answer", {"row": row, "label": label})
    Path("got.csv").write_bytes(page.ask("/predictions.csv").body)
    table = pd.read_csv("got.csv")
    assert list(table["label"]) == ["'=1+1"] * 30 + ["b"] * 30 + ["c"] * 30
    assert table["x"].equals(pd.read_csv("table.csv")["x"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o answers.parquet", ".csv or .tsv"),
        ("-o table.csv", "would change the input"),
        ("-o a.csv --seeds edges.csv --labels edges.csv", "not both"),
        ("-o a.csv --port 99999", "port"),
    ],
)
def test_the_command_refuses(folder, capsys, arguments, cause):
    assert main(["label", "--no-browser", "--features", "table.csv", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
