"""Run a command: check where it will write, do the work where Ctrl-C can abandon it, and deliver the outcome."""

import os
import sys
import threading
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from contextvars import copy_context
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from propagule.cli.terminal import reporting, say, show
from propagule.errors import InputError

if TYPE_CHECKING:
    from propagule.cli.jobs import Outcome

Result = TypeVar("Result")

INPUTS = ["graph", "features", "rows", "names", "seeds", "negatives"]


def run(options: Namespace) -> int:
    """Run a command. The status is 0, or 2 for bad input, 1 for a failure of the machine and 130 after Ctrl-C."""
    try:
        if options.command == "demo":
            from propagule.cli.demo import demo

            demo(options.folder, options.threads)
        else:
            perform(options, on_screen=sys.stdout.isatty())
        sys.stdout.flush()
    except InputError as error:
        say(f"Error: {error}")
        return 2
    except MemoryError as error:
        say(f"Error: This job needs more memory than there is. {error}")
        return 1
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"Error: {error}")
        return 1
    except KeyboardInterrupt:
        say("Stopped.")
        os._exit(130)  # An orderly exit would wait for the threads to finish their kernels.
    return 0


def perform(options: Namespace, *, on_screen: bool) -> "Outcome":
    """Do one job. Its table is shown in short if `on_screen`, or else piped in full unless a file takes it."""
    from propagule.cli.jobs import JOBS
    from propagule.engine.threads import use_threads
    from propagule.io.output import write_text

    _check(options)
    with reporting(), ExitStack() as stack:
        stack.enter_context(use_threads(options.threads))
        if options.threads:
            _limit_libraries(options.threads, stack)
        if getattr(options, "scheduler", None):
            from propagule.io.cluster import connect

            stack.enter_context(connect(options.scheduler))
        outcome = _abandonable(lambda: JOBS[options.command](options))
        _write_files(outcome, options)
    if outcome.table is not None and outcome.glimpse is not None:
        if on_screen:
            hint = f"All are in {options.output}." if options.output else "Pass -o FILE to get them all."
            show(outcome.glimpse, len(outcome.table), hint)
        elif options.output is None:
            write_text(outcome.table, sys.stdout.buffer, for_terminal=True)
    return outcome


def _check(options: Namespace) -> None:
    from propagule.io.output import check_destination, check_table_format

    if options.graph is None and options.features is None:
        raise InputError("Pass --graph with a file of edges, --features with a table, or both.")
    given = vars(options)
    inputs = [path for path in [*map(given.get, INPUTS), *given.get("labels", [])] if path is not None]
    for path in inputs:
        if str(path) != "-" and not path.exists() and not given.get("scheduler"):
            raise InputError(f"{path}: There is no such file.")
    if str(options.output) == "-" and options.command != "graph":
        options.output = None
    outputs = [path for path in (options.output, given.get("report")) if path is not None]
    for path in outputs:
        check_destination(path, inputs)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("The output and the report need different names.")
    if options.output is not None and options.command != "graph":
        check_table_format(options.output)


def _limit_libraries(count: int, stack: ExitStack) -> None:
    import pyarrow
    from threadpoolctl import threadpool_limits

    stack.callback(pyarrow.set_cpu_count, pyarrow.cpu_count())
    pyarrow.set_cpu_count(count)
    stack.enter_context(threadpool_limits(count))


def _abandonable(work: Callable[[], Result]) -> Result:
    """`work()`, in a thread. Python hears Ctrl-C only in the main one, and only between calls into compiled code."""
    future: Future[Result] = Future()

    def attempt() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[attempt], daemon=True).start()
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


def _write_files(outcome: "Outcome", options: Namespace) -> None:
    """Written from the main thread, so that Ctrl-C removes the unfinished file."""
    from propagule.atomic import replacing
    from propagule.io.output import write_table

    def write_page(path: Path) -> None:
        with replacing(path) as draft:
            draft.write_text(outcome.page or "", encoding="utf-8")

    save = outcome.graph.save if outcome.graph is not None else lambda path: write_table(outcome.table, path)
    for path, write in (options.output, save), (getattr(options, "report", None), write_page):
        if path is not None:
            try:
                write(path)
            except BrokenPipeError:
                raise
            except OSError as error:
                raise OSError(
                    f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged."
                ) from error
            say(f"Wrote {path}.")
