"""Timing commands side by side."""

import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

RL = str(Path(sys.executable).with_name("rl"))
# No peer may send usage data, and all may cache their bytecode.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
}


@dataclass(frozen=True)
class Row:
    work: str
    figures: str
    target: str
    met: bool

    def __str__(self) -> str:
        return f"| {self.work} | {self.figures} | {self.target} | {'met' if self.met else 'MISSED'} |"


def run(command: Sequence[object], cwd: Path, **variables: str) -> str:
    """What it printed. A command that fails ends the benchmark: its time would mean nothing."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=ENVIRONMENT | variables, capture_output=True, text=True, timeout=1800)
    if done.returncode:
        sys.exit(f"{' '.join(words)} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(contenders: Mapping[str, Callable[[int], float]], rounds: int) -> dict[str, float]:
    """Each is given the round's number and returns its seconds. They take turns, after a round that is not counted."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name, contender in contenders.items():
            seconds[name].append(contender(number))
    return {name: statistics.median(each[1:]) for name, each in seconds.items()}


def peak_megabytes(work: Callable[[], object]) -> float:
    """Of all processes that `work` starts, together, with shared pages counted once."""
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.1):
            total = 0
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    memory = child.memory_full_info()
                    total += getattr(memory, "pss", memory.rss)
            peak = max(peak, total)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return peak / 1e6
