import os

import pytest

from propagule.atomic import replacing


@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, fault):
    path = tmp_path / "out.csv"
    path.write_text("earlier")

    def write_half():
        with replacing(path) as draft:
            draft.write_text("half")
            raise fault

    with pytest.raises(fault):
        write_half()
    assert path.read_text() == "earlier"
    assert os.listdir(tmp_path) == ["out.csv"]


def test_permissions_and_links_survive(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.write_text("earlier")
    real.chmod(0o600)
    link.symlink_to(real)
    with replacing(link) as draft:
        draft.write_text("later")
        assert real.read_text() == "earlier"
    assert link.is_symlink()
    assert real.read_text() == "later"
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with replacing(pipe) as draft:
        assert draft == pipe
    assert pipe.is_fifo()


def test_a_draft_is_private_and_a_new_file_is_like_any_other(tmp_path):
    (tmp_path / "other").touch()
    for _ in "new", "replaced":
        with replacing(tmp_path / "out.csv") as draft:
            assert draft.stat().st_mode & 0o777 == 0o600
        assert (tmp_path / "out.csv").stat().st_mode == (tmp_path / "other").stat().st_mode
