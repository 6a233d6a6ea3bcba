"""Get a file's bytes, and put its name on whatever goes wrong while it is read."""

import bz2
import gzip
import lzma
import mmap
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from propagule.errors import InputError


def _unzip(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise InputError(f"The archive holds {len(members)} files. Unpack it and name one of them.")
        return archive.read(members[0])


_UNPACK: dict[str, Callable[[Path], bytes]] = {
    ".gz": lambda path: gzip.decompress(path.read_bytes()),
    ".bz2": lambda path: bz2.decompress(path.read_bytes()),
    ".xz": lambda path: lzma.decompress(path.read_bytes()),
    ".zst": lambda path: pa.input_stream(str(path), compression="zstd").read(),
    ".zip": _unzip,
}


def extension(path: Path) -> str:
    """The extension that tells the format, in lower case: ".csv" for `EDGES.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _UNPACK else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The whole content, unpacked if the name says that it is compressed. The path `-` is standard input."""
    if str(path) == "-":
        return sys.stdin.buffer.read()
    return _UNPACK.get(path.suffix.lower(), Path.read_bytes)(path)


def map_bytes(path: Path) -> bytes | mmap.mmap:
    """As `read_bytes`, but a large plain file is not copied."""
    if path.suffix.lower() in _UNPACK or not path.is_file() or path.stat().st_size < 1 << 24:
        return read_bytes(path)
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class FileError(InputError):
    """An error whose message names its file already."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to make sense of `path` into one InputError that names it."""
    try:
        if str(path) != "-" and not path.exists():
            raise InputError("There is no such file.")
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(str(error) if str(path) in str(error).split() else f"{path}: {error}") from error
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        advice = 'Save it as UTF-8 ("CSV UTF-8" in Excel), or give it the extension of its format.'
        raise FileError(f"{path}: Line {line} is not UTF-8 text. {advice}") from error
    except (PermissionError, IsADirectoryError) as error:
        raise FileError(f"{path}: {error.strerror or error}.") from error


@contextmanager
def parsing(kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Around a library's parser: its complaints, and any of `errors`, mean that the file is not a sound `kind`."""
    usual = (ValueError, LookupError, OSError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
    complaints: tuple[type[Exception], ...] = usual + errors
    try:
        yield
    except (InputError, UnicodeDecodeError, PermissionError, IsADirectoryError):
        raise
    except complaints as error:
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(f"It is empty, cut short, or not {kind} ({reason}).") from error
