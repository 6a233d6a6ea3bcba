import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback."""
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started:
        yield started


@pytest.fixture
def client(cluster):
    from distributed import Client

    with Client(cluster, timeout=5) as opened:
        opened.wait_for_workers(2)
        yield opened


@pytest.fixture(scope="session")
def text_model():
    """Download the small pretrained model that the tests and the manual name."""
    from propagule.errors import InputError
    from propagule.tables.sentences import SentenceModel

    try:
        SentenceModel.fetch("Xenova/all-MiniLM-L6-v2")
    except InputError as error:
        if "could not be fetched" not in str(error) or os.environ.get("PROPAGULE_SKIP_NOTHING"):
            raise
        pytest.skip("needs Hugging Face")
