import json
import threading
from contextlib import ExitStack
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from browsing import browser  # noqa: F401

from propagule.cli.commands.label import open_session
from propagule.cli.inputs import load
from propagule.cli.parser import make_parser
from propagule.graph.planted import planted_adjacency
from propagule.page.server import listen, make_server


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a table and a network of 90 nodes. Node i is in group i // 30."""
    monkeypatch.chdir(tmp_path)
    points = np.random.default_rng(0).normal(size=(90, 3)) + 12 * np.eye(3).repeat(30, axis=0)
    pd.DataFrame(points.round(3), columns=list("xyz")).to_csv("table.csv", index=False)
    sources, targets = planted_adjacency((30, 30, 30), 12, 1)[0].nonzero()
    edges = pd.DataFrame({"source": sources, "target": targets}).query("source < target")
    edges.map("n{}".format).to_csv("edges.csv", index=False)
    return tmp_path


@pytest.fixture
def sit(folder):
    """Open a session as the command does, by default on the table. Its answers go to answers.csv."""
    sessions = []

    def start(*arguments):
        options = make_parser().parse_args(["label", "-o", "answers.csv", *(arguments or ["--features", "table.csv"])])
        sessions.append(open_session(options, load(options)))
        return sessions[-1]

    yield start
    for session in sessions:
        session.learner.wait()


@pytest.fixture
def serve(sit):
    """Serve such a session from a thread."""
    with ExitStack() as stack:

        def start(*arguments, title="Title"):
            session, listener = sit(*arguments), stack.enter_context(listen(0))
            server, address, ticket = make_server(session, title, listener)
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            url = urlsplit(address)

            def ask(path, body=None, *, query="", token=url.query, **headers):
                connection = HTTPConnection(url.netloc, timeout=60)
                data = body if body is None or isinstance(body, bytes) else json.dumps(body)
                connection.request("GET" if body is None else "POST", f"{path}?{token}&{query}", data, headers)
                reply = connection.getresponse()
                reply.body = reply.read()
                connection.close()
                return reply

            return SimpleNamespace(session=session, address=address, ticket=ticket, listener=listener, ask=ask)

        yield start
