import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import propagule as pg
from propagule.engine.blocks import fill
from propagule.engine.threads import parallel_map, serial_blas, thread_count


def job(_=None):
    points = np.random.default_rng(0).normal(size=(5000, 12))
    with pg.use_threads(2):
        return pg.classify(pg.Graph.from_features(points), {0: "a", 1: "b"}, "laplacian", n_neighbors=30).scores


def test_each_keeps_order_nests_and_passes_errors_on():
    with pg.use_threads(4):
        assert parallel_map(lambda i: parallel_map(lambda j: i * j, range(3)), range(2)) == [[0, 0, 0], [0, 1, 2]]
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda i: 1 / (i - 49), range(50))


def test_the_last_item_takes_over_the_idle_threads():
    def wait_for_all(last):
        deadline = time.monotonic() + 20
        while last and thread_count() < 2 and time.monotonic() < deadline:
            time.sleep(0.001)
        return thread_count()

    with pg.use_threads(2):
        assert parallel_map(wait_for_all, [True, False]) == [2, 1]


@pytest.mark.parametrize("shape", [(0, 3), (5,), (200_000, 3), (3, 200_000)])
def test_fill_covers_every_row_once(shape):
    values = np.random.default_rng(0).random(shape)
    expected = values + 1
    np.testing.assert_array_equal(fill(values, lambda rows: values[rows] + 1), expected)


def test_two_threads_at_once_agree_and_leave_blas_as_it_was():
    expected, before = job(), threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        for scores in pool.map(job, range(4)):
            np.testing.assert_array_equal(scores, expected)
    assert threadpool_info() == before


def test_blas_is_restored_when_the_first_caller_leaves_first():
    before, second = threadpool_info(), serial_blas()
    with ThreadPoolExecutor(1) as other:
        with serial_blas():
            assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} >= {1}
            other.submit(second.__enter__).result()
        other.submit(second.__exit__, None, None, None).result()
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this system")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_after_the_parent_has_used_its_threads():
    expected = job()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(eval, [FORKED]).get(60), expected)


# Test modules cannot be imported by name, so the child finds the job in the memory that it inherited.
FORKED = f"__import__('sys').modules[{__name__!r}].job()"


def test_a_graph_travels_to_joblib_workers_as_read_only_memory():
    graph = pg.planted_graph((200, 2000))[0]
    run = joblib.Parallel(2, max_nbytes=100)
    for ranking in run(joblib.delayed(pg.rank)(graph, range(9), "pagerank") for _ in range(2)):
        np.testing.assert_array_equal(ranking.scores, pg.rank(graph, range(9), "pagerank").scores)


def test_an_install_with_nowhere_to_cache(tmp_path):
    package = shutil.copytree(Path(pg.__file__).parent, tmp_path / "propagule", ignore=shutil.ignore_patterns("__py*"))
    # A file in the way stops even root from making a folder.
    for folder in [package, *filter(Path.is_dir, package.iterdir())]:
        (folder / "__pycache__").touch()
    (blocked := tmp_path / "home").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = "import propagule as pg; print(pg.__file__, pg.Graph([[0, 1], [1, 0]]))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | homes, capture_output=True)
    assert done.stdout.decode().strip() == f"{package / '__init__.py'} Graph(2 nodes, 1 edges)", done.stderr
