"""Run each contender in a process of its own, with a time limit, and record its time, memory and answer."""

import multiprocessing
import os
import re
import signal
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RUNS = 4
# No further run starts after so many seconds, so a slow contender is timed once.
PATIENCE = 12
LIMIT = 900


@dataclass(frozen=True)
class Trial:
    """`run` is timed. `check` says in a few words how good its answer was."""

    run: Callable[[], Any]
    check: Callable[[Any], str]
    peak: Callable[[Any], float] | None = None  # Megabytes, where the work happens in other processes.


@dataclass(frozen=True)
class Entry:
    """`prepare(*arguments)` loads the input, untimed, and gives the trial."""

    job: str
    contender: str
    prepare: Callable[..., Trial]
    arguments: tuple[Any, ...] = ()


def peak_megabytes(process: int | str = "self") -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) * 1024 / 1e6


def measure(entry: Entry) -> tuple[float, float, str]:
    """The best time in seconds, the process's peak memory in megabytes with its input, and the check."""
    context = multiprocessing.get_context("spawn")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_measure, args=(entry, writer))
    process.start()
    writer.close()
    try:
        if reader.poll(LIMIT):
            return reader.recv()
        return float("nan"), float("nan"), f"stopped after {LIMIT} s"
    except EOFError:
        return float("nan"), float("nan"), "failed"
    finally:
        process.join(5)
        if process.is_alive():
            os.kill(process.pid, signal.SIGKILL)


def _measure(entry: Entry, writer: Any) -> None:
    trial = entry.prepare(*entry.arguments)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak, so that making the input does not count.
    times: list[float] = []
    with warnings.catch_warnings(record=True) as caught:
        while len(times) < RUNS and sum(times) < PATIENCE:
            answer = None  # The last answer must not count towards this run's memory.
            start = time.perf_counter()
            answer = trial.run()
            times.append(time.perf_counter() - start)
    peak = trial.peak(answer) if trial.peak else peak_megabytes()
    unconverged = any("converge" in str(warning.message) for warning in caught)
    writer.send((min(times), peak, trial.check(answer) + "; not converged" * unconverged))
