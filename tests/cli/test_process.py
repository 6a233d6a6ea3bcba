"""What only a process of its own can show: imports, pipes and signals."""

import os
import resource
import signal
import subprocess
import sys

import pytest

RANK = ["rank", "--graph", "e.csv", "--seeds", "s.txt"]


@pytest.fixture(autouse=True)
def _chain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "e.csv").write_text("".join(f"n{node},n{node + 1}\n" for node in range(5000)))
    (tmp_path / "s.txt").write_text("n0\n")
    (tmp_path / "out.csv").write_text("earlier")


def start(arguments, before="", after=""):
    code = (
        f"import sys\nfrom propagule.cli import main\n{before}\ntry:\n sys.exit(main())\nfinally:\n {after or 'pass'}"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", code, *arguments], text=True, **pipes)


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [(["--help"], {"numpy", "pandas", "rich"}), (RANK, {"sklearn", "networkx", "matplotlib", "rich", "scipy.stats"})],
)
def test_nothing_heavy_is_loaded_without_need(arguments, heavy):
    process = start(arguments, after="print(*sys.modules, file=sys.stderr)")
    loaded = set(process.communicate()[1].split())
    assert process.returncode == 0
    assert "propagule.cli" in loaded
    assert not heavy & loaded


def test_seeds_may_be_piped_in_and_the_reader_may_leave_early():
    with start([*RANK[:-1], "-", "--method", "pagerank"]) as process:
        process.stdin.write("n0\n")
        process.stdin.close()
        assert process.stdout.readline().startswith("node,rank")
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 0


def test_ctrl_c_does_not_wait_for_compiled_code(tmp_path):
    endless = (
        "import hashlib, signal, propagule\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "propagule.rank = lambda *_: (print('busy', flush=True), hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1))"
    )
    process = start([*RANK, "-o", "out.csv"], endless)
    try:
        assert process.stdout.readline() == "busy\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].endswith("Stopped.\n")
    finally:
        process.kill()
    assert process.returncode == 130
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_a_write_that_runs_out_of_room_leaves_the_earlier_file(tmp_path):
    limit = (
        "import resource, propagule.io.outputs.table as output\n"
        "write = output.write_table\n"
        f"output.write_table = lambda *given: (resource.setrlimit({resource.RLIMIT_FSIZE}, (999, 999)), write(*given))"
    )
    process = start([*RANK, "--method", "pagerank", "-o", "out.csv"], limit)
    assert process.communicate()[1].splitlines()[-1].startswith("Error: Cannot write out.csv")
    assert process.returncode == 1
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["e.csv", "out.csv", "s.txt"]


@pytest.mark.parametrize("redirection", ["2>&1 | true", ">&- 2>&-"])
def test_the_file_is_written_though_nobody_listens(tmp_path, redirection):
    command = [sys.executable, "-m", "propagule", *RANK, "--method", "pagerank", "-o", "out.csv"]
    subprocess.run(["bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "bash", *command], check=True)
    assert (tmp_path / "out.csv").read_text().startswith("node,rank")


def test_a_request_to_end_removes_the_draft(tmp_path):
    ending = "import os, signal\nos.fsync = lambda _: signal.raise_signal(signal.SIGTERM)"
    process = start([*RANK, "--method", "pagerank", "-o", "out.csv"], ending)
    assert process.communicate()[1].endswith("Stopped.\n")
    assert process.returncode == 143
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["e.csv", "out.csv", "s.txt"]


def test_a_page_that_is_stopped_leaves_no_file_behind(tmp_path):
    with start(["label", "--no-browser", "--graph", "e.csv", "-o", "answers.csv"]) as process:
        assert process.stdout.readline().startswith("http")
        process.terminate()
    assert sorted(os.listdir(tmp_path)) == ["e.csv", "out.csv", "s.txt"]


@pytest.mark.parametrize(("arguments", "status", "lines"), [(RANK, 0, 5002), (RANK[:3], 2, 0)])
def test_the_installed_command_keeps_its_output_and_its_status(arguments, status, lines):
    with start(arguments, "from propagule.cli import script as main") as process:
        assert (len(process.communicate()[0].splitlines()), process.returncode) == (lines, status)
