"""Run a command: check where it will write, do the work where Ctrl-C can abandon it, and deliver the outcome."""

import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from contextvars import copy_context
from pathlib import Path
from typing import TypeVar

from propagule.cli.exports import export_of
from propagule.cli.options import paths
from propagule.cli.outcome import Outcome
from propagule.cli.terminal import reporting, say, show, silence
from propagule.errors import InputError

Result = TypeVar("Result")


class Terminated(KeyboardInterrupt):
    """A signal, whose number is the argument, asks the process to end. It unwinds as Ctrl-C does, removing drafts."""


def own_process() -> None:
    """Stand in for the standard streams that are closed, and end tidily when asked to."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # This also takes its descriptor, which an output file would otherwise get.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115

    def terminate(number: int, frame: object) -> None:
        raise Terminated(number)

    for number in signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup.
            signal.signal(number, terminate)


def run(command: Callable[[], object]) -> int:
    """Run a command. The status is 0, or 2 for bad input, 1 for a failure of the machine, or 128 plus a signal."""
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
        silence(sys.stdout)
    except OSError as error:
        say(f"Error: {error}")
        return 1
    except KeyboardInterrupt as stop:
        say("Stopped.")
        number = stop.args[0] if isinstance(stop, Terminated) else signal.SIGINT
        os._exit(128 + number)  # An orderly exit would wait for the threads to finish their kernels.
    return 0


def perform(options: Namespace, *, on_screen: bool) -> Outcome:
    """Do one job. Its table is shown in short if `on_screen`, or else piped in full unless a file takes it."""
    from propagule.engine.threads import use_threads
    from propagule.io.opening import declaring
    from propagule.io.outputs.table import write_text

    _check(options)
    with reporting(), ExitStack() as stack:
        stack.enter_context(use_threads(options.threads))
        stack.enter_context(declaring(getattr(options, "encoding", None), _headers(options)))
        if options.threads:
            _limit_libraries(options.threads, stack)
        if getattr(options, "scheduler", None):
            from propagule.io.cluster import connect

            stack.enter_context(connect(options.scheduler))
        options.cleanup = stack  # Ctrl-C unwinds this thread alone, so a job leaves here what must be undone.
        outcome = _abandonable(lambda: options.job(options))
        _write_files(outcome, options)
    if outcome.table is not None and outcome.glimpse is not None:
        if on_screen:
            hint = f"All are in {options.output}." if options.output else "Pass -o FILE to get them all."
            hint = f"The best are in {options.output}." if export_of(options) == ".graphml" else hint
            show(outcome.glimpse, len(outcome.table), hint)
        elif options.output is None:
            if sys.__stdout__ is None and not any(paths(options, *options.output_options)):
                raise OSError("Standard output is closed, so the result has nowhere to go. Pass -o FILE.")
            write_text(outcome.table, sys.stdout.buffer, for_terminal=True)
    return outcome


def _check(options: Namespace) -> None:
    from propagule.io.outputs.table import check_destination, check_table_format

    inputs, outputs = paths(options, *options.input_options), paths(options, *options.output_options)
    for path in inputs:
        if str(path) != "-" and not path.exists() and not getattr(options, "scheduler", None):
            raise InputError(f"{path}: There is no such file.")
    for path in outputs:
        check_destination(path, inputs)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("The outputs need different names.")
    for path in paths(options, *options.table_options):
        if path != getattr(options, "output", None) or not export_of(options):
            check_table_format(path)


def _headers(options: Namespace) -> dict[Path, bool]:
    """Whether each of the files named by --header and --no-header has a header."""
    with_header, without = (paths(options, name) for name in ("header", "no_header"))
    if both := set(with_header) & set(without):
        raise InputError(f"{both.pop()} is named by both --header and --no-header. Keep one.")
    return dict.fromkeys(with_header, True) | dict.fromkeys(without, False)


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
    from propagule.io.inputs.corrections import with_copy_of_answers
    from propagule.io.outputs.table import write_table

    writers = {"output": lambda path: write_table(with_copy_of_answers(outcome.table), path), **outcome.files}
    for option, write in writers.items():
        if (path := getattr(options, option, None)) is not None:
            try:
                write(path)
            except BrokenPipeError:  # That reader has seen enough, and the other files are still wanted.
                continue
            except OSError as error:
                raise OSError(
                    f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged."
                ) from error
            say(f"Wrote {path}.")
