"""Get a file's bytes or text, within limits, and put its name on whatever goes wrong while it is read."""

import bz2
import gzip
import io
import lzma
import mmap
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from propagule.errors import InputError
from propagule.progress import holding

MEGABYTE = 1 << 20
LONGEST_LINE = 32 * MEGABYTE
# Real tables unpack to under a hundred times their size. Below the first figure the ratio does no harm.
FREELY_UNPACKED, MOST_PACKED = 256 * MEGABYTE, 200


@dataclass(frozen=True)
class Declared:
    """What the user has said about the files: the encoding of their text, and which of them have a header."""

    encoding: str | None = None
    headers: Mapping[Path, bool] = field(default_factory=dict)


_declared: ContextVar[Declared | None] = ContextVar("declared", default=None)


def declaring(encoding: str | None, headers: Mapping[Path, bool]) -> AbstractContextManager[None]:
    """Read the files that are opened inside this context as the user has declared them."""
    try:
        "".encode(encoding or "utf-8")
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Excel's are cp1252 and utf-16.") from error
    return holding(_declared, Declared(encoding, {path.resolve(): has for path, has in headers.items()}))


def declared() -> Declared:
    """What holds for the files that are being read."""
    return _declared.get() or Declared()


def _unzip(packed: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(packed)
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(members) != 1:
        raise InputError(f"The archive holds {len(members)} files. Unpack it and name one of them.")
    return archive.open(members[0])


_UNPACK: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda packed: pa.input_stream(packed, compression="zstd"),
    ".zip": _unzip,
}


def extension(path: Path) -> str:
    """The extension that tells the format, in lower case: ".csv" for `EDGES.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _UNPACK else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The whole content, unpacked if the name says that it is compressed. The path `-` is standard input."""
    return _joined(_pieces(path))


def read_text(path: Path) -> str:
    """The whole content, decoded."""
    return read_bytes(path).decode(declared().encoding or "utf-8").removeprefix("\ufeff")


def read_lines(path: Path) -> bytes | mmap.mmap:
    """A file of lines as UTF-8, which the parser has yet to check. A large plain file is mapped, not copied."""
    pieces, encoding = _with_short_lines(_pieces(path)), declared().encoding
    with parsing("the kind of file that its name says"):
        if encoding is not None:
            return _joined(pieces).decode(encoding).encode()
        if path.suffix.lower() in _UNPACK or not path.is_file() or path.stat().st_size < 16 * MEGABYTE:
            return _joined(pieces)
    with path.open("rb") as file:
        for _ in _with_short_lines(_probes(file)):
            pass
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def check_unpacked(size: int, packed: int) -> None:
    """Refuse `size` bytes that came out of `packed` bytes, if that is past the limit."""
    if size > max(FREELY_UNPACKED, MOST_PACKED * packed):
        raise InputError(
            f"It unpacks to over {FREELY_UNPACKED // MEGABYTE} MB and over {MOST_PACKED} times its own size, which is "
            "the limit. If it is sound, save it uncompressed."
        )


def _pieces(path: Path) -> Iterator[bytes]:
    unpack = _UNPACK.get(path.suffix.lower())
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        stream, size = unpack(file) if unpack else file, 0
        while piece := stream.read(MEGABYTE):
            size += len(piece)
            if unpack and size > FREELY_UNPACKED:
                check_unpacked(size, file.tell())
            yield piece


def _probes(file: IO[bytes]) -> Iterator[bytes]:
    """Of each megabyte, as much as it takes to see whether a line ends in it."""
    while piece := file.readline(MEGABYTE):
        yield piece
        file.seek(MEGABYTE - len(piece), io.SEEK_CUR)


def _with_short_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    unbroken = 0
    for piece in pieces:
        unbroken = 0 if b"\n" in piece or b"\r" in piece else unbroken + len(piece)
        if unbroken > LONGEST_LINE:
            raise InputError(
                f"A line is longer than {LONGEST_LINE // MEGABYTE} MB, which is the limit. "
                "Save a very wide table as .npy, .npz or Parquet."
            )
        yield piece


def _joined(pieces: Iterable[bytes]) -> bytes:
    whole = io.BytesIO()  # Unlike `join`, this never holds the content twice.
    whole.writelines(pieces)
    return whole.getvalue()


class NoRowsError(InputError):
    """A table holds nothing, or nothing but its header."""


class FileError(InputError):
    """An error whose message names its file already."""


ENCODING_ADVICE = (
    "Name its encoding with --encoding (encoding= in Python), such as cp1252 or utf-16 for text from Excel, "
    "or give it the extension of its format."
)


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
        line, encoding = len((error.object[: error.start] + b".").splitlines()), declared().encoding or "UTF-8"
        raise FileError(f"{path}: Line {line} is not {encoding} text. {ENCODING_ADVICE}") from error
    except (PermissionError, IsADirectoryError) as error:
        raise FileError(f"{path}: {error.strerror or error}.") from error


@contextmanager
def parsing(kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Around a library's parser: its complaints, and any of `errors`, mean that the file is not a sound `kind`."""
    usual = (ValueError, LookupError, OSError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
    complaints: tuple[type[Exception], ...] = (*usual, RecursionError, *errors)
    try:
        yield
    except (InputError, UnicodeDecodeError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except complaints as error:
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(f"It is empty, cut short, or not {kind} ({reason}).") from error
