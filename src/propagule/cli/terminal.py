"""What the user sees: notices and progress on standard error, and short tables. Users' text stays text."""

import logging
import os
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from propagule.errors import PropaguleWarning
from propagule.io.outputs.controls import visible
from propagule.progress import Advance, listen, logger

if TYPE_CHECKING:
    import pandas as pd


def printable(text: object) -> str:
    """Text on one line, with the characters that a terminal would act on spelt out."""
    return visible(str(text).replace("\n", " ").replace("\t", " "))


def say(message: object, stream: TextIO | None = None) -> None:
    """One line, by default on standard error. On a terminal it breaks between words."""
    stream, text = stream or sys.stderr, printable(message)
    if stream.isatty():
        width = shutil.get_terminal_size().columns
        text = textwrap.fill(text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    try:
        print(text, file=stream, flush=True)
    except OSError:  # Nobody is listening, which is no reason to give up the work.
        silence(stream)


def silence(stream: TextIO) -> None:
    """Discard whatever is still written to a stream, down to the flush at exit."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's notices and warnings and, on a terminal, its progress."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        warnings.simplefilter("always", PropaguleWarning)
        notices = _Notices()
        warnings.showwarning = notices.warn
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, notices)
        logger.setLevel(logging.INFO)
        logger.addHandler(notices)
        if sys.stderr.isatty():
            stack.enter_context(_progress_bars())
        yield


def show(frame: "pd.DataFrame", total: int, hint: str) -> None:
    """Print a few rows out of `total` as an aligned table."""
    import pandas as pd
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, values in frame.items():
        is_number = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        table.add_column(Text(printable(name)), justify="right" if is_number else "left", overflow="fold")
    for row in frame.astype(object).itertuples(index=False):
        table.add_row(*(Text("" if pd.isna(value) is True else _cell(value)) for value in row))
    console = Console(highlight=False)
    console.print("", table, sep="")
    if total > len(frame):
        console.print(Text(f"{len(frame):,} of {total:,} rows. {printable(hint)}", style="dim"))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.3g}"
    text = printable(value)
    return text if len(text) <= 200 else text[:200] + "…"


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())

    def warn(self, message: Warning | str, *place: Any, **others: Any) -> None:
        if str(message) not in self._warned:
            self._warned.add(str(message))
            say(f"Warning: {message}")


@contextmanager
def _progress_bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=False)

    @contextmanager
    def bar(title: str, total: float | None) -> Iterator[Advance]:
        task = bars.add_task(printable(title), total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)

    with bars, listen(bar):
        yield
