"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` only if the context ends without an error.

    The temporary name ends with the same extension, for writers that go by it. A device or a pipe, such as
    /dev/stdout, cannot be replaced and is given back as it is.
    """
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)
        return
    final = Path(path).resolve()  # Write through a symbolic link rather than over it.
    draft = final.with_name(f".partial-{secrets.token_hex(4)}{Path(path).suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
