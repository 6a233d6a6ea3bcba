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
from typing import TypeVar

from propagule.cli.outcome import Outcome
from propagule.cli.terminal import reporting, say, show
from propagule.errors import InputError

Result = TypeVar("Result")


def run(command: Callable[[], object]) -> int:
    """Run a command. The status is 0, or 2 for bad input, 1 for a failure of the machine and 130 after Ctrl-C."""
    try:
        command()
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


def perform(options: Namespace, *, on_screen: bool) -> Outcome:
    """Do one job. Its table is shown in short if `on_screen`, or else piped in full unless a file takes it."""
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
        outcome = _abandonable(lambda: options.job(options))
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

    inputs, outputs = _paths(options, options.input_options), _paths(options, options.output_options)
    for path in inputs:
        if str(path) != "-" and not path.exists() and not getattr(options, "scheduler", None):
            raise InputError(f"{path}: There is no such file.")
    for path in outputs:
        check_destination(path, inputs)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("The outputs need different names.")
    for path in _paths(options, options.table_options):
        check_table_format(path)


def _paths(options: Namespace, names: list[str]) -> list[Path]:
    values = [value for name in names if (value := getattr(options, name)) is not None]
    return [path for value in values for path in (value if isinstance(value, list) else [value])]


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


def _write_files(outcome: Outcome, options: Namespace) -> None:
    """Written from the main thread, so that Ctrl-C removes the unfinished file."""
    from propagule.io.output import write_table

    for option, write in {"output": lambda path: write_table(outcome.table, path), **outcome.files}.items():
        if (path := getattr(options, option, None)) is not None:
            try:
                write(path)
            except BrokenPipeError:
                raise
            except OSError as error:
                raise OSError(
                    f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged."
                ) from error
            say(f"Wrote {path}.")
