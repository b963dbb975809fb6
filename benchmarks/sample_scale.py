"""`python -m benchmarks.sample_scale SMALL [LARGE]`: what the sample fills, and how `rl check --all` scales with data.

Each folder is a project with a plane.yml. LARGE is the same project on ten times the data. Where a project has a
populated.json, which lists the models that give rows on all of the data, only those are expected to be filled.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.measure import ENVIRONMENT, RL, Row, medians, peak_megabytes, processor_seconds, timed

MAX_SLOWDOWN = 3
MAX_GROWTH = 1.5
MAX_MEGABYTES = 1000
MIN_FILLED = 0.95


@dataclass
class Check:
    folder: Path
    clock: Callable[[Callable[[], object]], float]
    report: dict[str, Any] = field(default_factory=dict)

    def run(self) -> None:
        command = [RL, "check", "--all", "-o", "json"]
        done = subprocess.run(command, cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True)
        if not done.stdout or "inputs" not in json.loads(done.stdout)["gates"][2]["evidence"]:
            sys.exit(f"No dry run in {self.folder}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        self.report = json.loads(done.stdout)

    def seconds(self, _round: int) -> float:
        return self.clock(self.run)

    def filled(self) -> Row:
        evidence = self.report["gates"][2]["evidence"]
        listed = self.folder / "populated.json"
        models = set(json.loads(listed.read_text()) if listed.exists() else [m["model"] for m in evidence["models"]])
        filled = models & {each["model"] for each in evidence["models"] if each["rows_out"] and not each["empty"]}
        rows = max(each["rows_read"] for each in evidence["inputs"])
        states = ", ".join(gate["state"] for gate in self.report["gates"])
        figures = f"{len(filled)} of {len(models)}, on at most {rows:,} rows a table; gates: {states}"
        figures += "; the search spent its work" * evidence["plain_sample"]
        met = len(filled) >= MIN_FILLED * len(models)
        return Row(f"Models with rows in {self.folder.name}", figures, f"{MIN_FILLED:.0%}", met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path)
    parser.add_argument("large", type=Path, nargs="?")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--processor-time", action="store_true", help="For a machine that is busy with other work.")
    arguments = parser.parse_args()
    clock = processor_seconds if arguments.processor_time else timed
    checks = [Check(folder.resolve(), clock) for folder in (arguments.small, arguments.large) if folder]

    memory = [peak_megabytes(check.run) for check in checks]
    rows = [check.filled() for check in checks]
    figures = " and ".join(f"{megabytes:.0f} MB" for megabytes in memory)
    flat = max(memory) < min(MAX_MEGABYTES, MAX_GROWTH * memory[0])
    rows.append(Row("Peak memory of all processes", figures, f"under 1 GB, and at most {MAX_GROWTH}× the first", flat))
    if arguments.large:
        small, large = medians({"small": checks[0].seconds, "large": checks[1].seconds}, arguments.rounds).values()
        figures = f"{small:.1f} s and {large:.1f} s: {large / small:.2f}×"
        rows.append(Row("Ten times the data", figures, f"at most {MAX_SLOWDOWN}×", large <= MAX_SLOWDOWN * small))
    print(*rows, sep="\n")
    return int(not all(row.met for row in rows))


if __name__ == "__main__":
    sys.exit(main())
