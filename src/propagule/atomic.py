"""Write a file whole or not at all."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE = 0o600


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give an empty, private draft that takes the place of `path` only if the context ends without an error.

    The draft's name ends with the same extension, for writers that go by it. A device or a pipe, such as
    /dev/stdout, cannot be replaced and is given back as it is.
    """
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)
        return
    final = Path(path).resolve()  # Write through a symbolic link rather than over it.
    draft = final.with_name(f".partial-{secrets.token_hex(4)}{Path(path).suffix}")
    try:
        draft.touch(PRIVATE if final.exists() else 0o666, exist_ok=False)
        access = (final if final.exists() else draft).stat()  # A new file gets what the umask allows.
        draft.chmod(PRIVATE)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if draft.stat().st_gid != access.st_gid:
            with suppress(PermissionError):
                os.chown(draft, -1, access.st_gid)
        draft.chmod(stat.S_IMODE(access.st_mode))
        draft.replace(final)
        _sync_folder(final.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    """Make a rename outlast a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
