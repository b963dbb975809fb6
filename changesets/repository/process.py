"""One git process: no hook, no prompt, a deadline, and nothing left behind."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gates.errors import PlainError

NO_HOOKS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}
DEFAULT_SECONDS = 120.0
# Set while a hook runs, as for pre-commit. They would point git at another repository than the one asked for.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE")
_FIXED = {
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}


class GitError(PlainError):
    """Never holds git's own words, which may repeat an address with its password."""


@dataclass(frozen=True)
class Finished:
    code: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return decode(self.output).strip()


def decode(raw: bytes) -> str:
    return raw.decode("utf-8", "replace")


def run_git(
    folder: Path,
    arguments: Sequence[str],
    *,
    stdin: bytes = b"",
    config: Mapping[str, str] | None = None,
    variables: Mapping[str, str] | None = None,
    seconds: float = DEFAULT_SECONDS,
) -> Finished:
    environment = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    environment |= {**_FIXED, **(variables or {})}
    # Configuration travels in the environment, where no value can be taken for an option.
    count = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for key, value in {**NO_HOOKS, **(config or {})}.items():
        environment |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
        count += 1
    environment["GIT_CONFIG_COUNT"] = str(count)
    try:
        process = subprocess.Popen(
            ["git", "-C", str(folder), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            # With no terminal ssh cannot prompt, and one signal ends git with its helpers.
            start_new_session=True,
        )
    except FileNotFoundError:
        raise GitError("git is not installed, or is not on PATH.") from None
    with process:
        try:
            output, errors = process.communicate(stdin, timeout=seconds)
        except BaseException as error:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(error, subprocess.TimeoutExpired):
                raise GitError(f"git gave no answer within {seconds:g} seconds.") from None
            raise
    return Finished(process.returncode, output, decode(errors))
