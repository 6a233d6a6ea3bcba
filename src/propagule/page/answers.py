"""The file of answers: a plain table of nodes and labels, which is whole and on disk after every change."""

import csv
import io
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from filelock import FileLock, Timeout

from propagule.atomic import replacing
from propagule.errors import InputError
from propagule.io.names import Directory
from propagule.io.output import escape, unescape

BYTE_ORDER_MARK = "\ufeff"
REMEDY = "To start from it, pass it with --labels or --seeds, and give -o a new name."


@contextmanager
def sole_use(path: Path) -> Iterator[None]:
    """Keep other processes' pages off `path`. The system frees the lock when a process ends, however it ends."""
    final = path.resolve()
    try:
        held = FileLock(final.with_name(f".{final.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another page is saving to {path}. Use that one, stop it, or give -o another name.") from None
    with held:
        yield


class Line(NamedTuple):
    """One record of the file, as it is written there and as cells."""

    text: str
    cells: list[str]
    row: int = -1  # The node that it is about, or -1.


class AnswerFile:
    """A CSV or TSV file with the columns node and label. A blank label marks a node that was skipped.

    The user may edit the file, even while it is in use. Lines whose answer does not change keep their every byte, and
    the others keep their other cells. `describe` gives the cells of a row's new line by column, node and label first.
    If there are `verdicts`, they are the only labels.
    """

    def __init__(
        self,
        path: Path,
        directory: Directory,
        describe: Callable[[int], dict[str, str]],
        verdicts: Collection[str] = (),
    ) -> None:
        self.path, self._directory, self._describe, self._verdicts = path, directory, describe, verdicts
        self.answers: dict[int, str] = {}  # By row, in the order of the file.
        self._lines: list[Line] = []
        self._saved = b""
        self._read(self._contents())

    def refresh(self) -> bool:
        """Read the file again if someone else has changed it, and say whether they had. A lost file is not a change."""
        contents = self._contents()
        if changed := bool(contents) and contents != self._saved:
            self._read(contents)
        return changed

    def save(self, changes: Mapping[int, str | None]) -> None:
        """Give rows these labels, where None removes a row's line. After an error nothing has changed."""
        lines = []
        for line in self._lines:
            if line.row not in changes:
                lines.append(line)
            elif (label := changes[line.row]) is not None:
                lines.append(self._labelled(line.cells, line.row, label))
        for row, label in changes.items():
            if row not in self.answers and label is not None:
                own = self._describe(row)
                lines.append(self._labelled(_escaped([own.get(name, "") for name in self._names]), row, label))
        contents = "".join([self._header, *(line.text for line in lines)]).encode()
        with replacing(self.path) as draft:
            draft.write_bytes(contents)
        self._lines, self._saved = lines, contents
        self.answers = {row: label for row, label in {**self.answers, **changes}.items() if label is not None}

    def _contents(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _labelled(self, cells: list[str], row: int, label: str) -> Line:
        cells = cells + [""] * (len(self._names) - len(cells))
        (cells[self._label],) = _escaped([label])
        return Line(_record(cells, self._delimiter, self._ending), cells, row)

    def _read(self, contents: bytes) -> None:
        """Take in a whole file, or refuse it and change nothing."""
        try:
            text = contents.decode()
            if not text.strip(BYTE_ORDER_MARK + " \r\n"):
                text = _record(_escaped(list(self._describe(0))), "\t" if self.path.suffix.lower() == ".tsv" else ",")
            mark = BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK)
            first = io.StringIO(text[len(mark) :], newline="").readline()
            ending = first[len(first.rstrip("\r\n")) :] or "\n"
            delimiter = max(",;\t", key=lambda sign: "label" in _folded(next(csv.reader([first], delimiter=sign))))
            header, *lines = _lines(text[len(mark) :] + ending * (not text.endswith(("\r", "\n"))), delimiter)
        except (UnicodeDecodeError, csv.Error) as error:
            raise InputError(f"{self.path} is not a table in UTF-8 ({error}). {REMEDY}") from error
        names = _folded(header.cells)
        if not {"node", "label"} <= set(names):
            raise InputError(f"{self.path} has no columns node and label, so answers cannot be added to it. {REMEDY}")
        if {"given", "confidence"} <= set(names):
            raise InputError(f"{self.path} holds predictions, so answers cannot be added to it. {REMEDY}")

        ids, labels = (
            pa.array([(line.cells[place:] or [""])[0].strip() for line in lines], pa.large_string())
            for place in (names.index("node"), names.index("label"))
        )
        rows = self._rows(ids)
        answers: dict[int, str] = {}
        for row, node, label in zip(rows, ids, unescape(labels).to_pylist(), strict=True):
            if row >= 0:
                answers[row] = answers.get(row) or label
                if label and label.lower() != answers[row].lower():
                    raise InputError(
                        f"{self.path}: Node {node} has the labels {answers[row]!r} and {label!r}. Keep one."
                    )
        if self._verdicts and (others := set(_folded(list(answers.values()))) - {"", *self._verdicts}):
            raise InputError(
                f"{self.path} holds {min(others)!r}, where a lead is {' or '.join(self._verdicts)}. {REMEDY}"
            )
        self._header, self._delimiter, self._ending = mark + header.text, delimiter, ending
        self._label = names.index("label")
        self._names = unescape(pa.array(header.cells)).to_pylist()
        self._names[names.index("node")] = "node"
        self._lines = [line._replace(row=row) for line, row in zip(lines, rows, strict=True)]
        self.answers, self._saved = answers, contents

    def _rows(self, ids: pa.Array) -> list[int]:
        """Each line's row, which is -1 for a blank line or an id that is not a node."""
        filled = [place for place, node in enumerate(ids.to_pylist()) if node]
        try:
            found = (
                dict(zip(filled, self._directory.rows(ids.take(filled), "labelled ids"), strict=True)) if filled else {}
            )
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        return [int(found.get(place, -1)) for place in range(len(ids))]


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    physical = io.StringIO(text, newline="").readlines()
    reader, start = csv.reader(physical, delimiter=delimiter, strict=True), 0
    for cells in reader:
        yield Line("".join(physical[start : reader.line_num]), cells)
        start = reader.line_num


def _record(cells: list[str], delimiter: str, ending: str = "\n") -> str:
    """One line of the file. Cells are quoted wherever a reader could take a sign in them for more than text."""
    plain = not any(sign in cell for cell in cells for sign in '",;|#%\t\r\n')
    text = io.StringIO()
    quoting = csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerow(cells)  # type: ignore[arg-type]
    return text.getvalue()


def _escaped(cells: list[str]) -> list[str]:
    return escape(pa.array(cells, pa.large_string())).to_pylist()


def _folded(names: list[str]) -> list[str]:
    return [name.strip().lower() for name in names]
