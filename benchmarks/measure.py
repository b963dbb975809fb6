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


def peak_megabytes(work: Callable[[], object], left_out: Sequence[psutil.Process] = ()) -> float:
    """Of all processes that `work` starts, together, with shared pages counted once."""

    def held(child: psutil.Process) -> float:
        memory = child.memory_full_info()
        return 0 if child in left_out else getattr(memory, "pss", memory.rss)

    return max((sum(each.values()) for each in _sampled(work, held, 0.1)), default=0) / 1e6


def processor_seconds(work: Callable[[], object]) -> float:
    """Of all processes that `work` starts, each as last seen. Nobody waits for a fork server, so `rusage` misses it."""
    samples = _sampled(work, lambda child: sum(child.cpu_times()[:2]), 0.02)
    return sum({child: seconds for each in samples for child, seconds in each.items()}.values())


def _sampled(
    work: Callable[[], object], read: Callable[[psutil.Process], float], seconds: float
) -> list[dict[psutil.Process, float]]:
    samples: list[dict[psutil.Process, float]] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(seconds):
            samples.append({})
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    samples[-1][child] = read(child)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return samples
