"""`rl check --watch`: a check at each save, which no fault in a file ends."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click
from watchfiles import Change, watch

from console.cli.faults import sentence_for
from console.cli.output import progress
from console.warm_plane import version_of

# Not every file: the check's own output may go to one in the project.
_SUFFIXES = (".sql", ".yml", ".yaml", ".json", ".csv", ".tsv", ".gz", ".parquet", ".parq", ".pq", ".duckdb")


def check_at_each_save(
    root: Path, named: Sequence[Path], find_plane_file: Callable[[], Path | None], check: Callable[[], object]
) -> None:
    """`named` are the files that options name."""
    plane_file = find_plane_file()
    beside = [plane_file.resolve().parent] if plane_file else []
    for _ in _saves(root, beside, lambda: [version_of(path) for path in (*named, find_plane_file())]):
        click.clear()
        try:
            check()
        except Exception as error:
            progress(f"rl: {sentence_for(error)}")
        progress("Watching for changes. Ctrl-C stops.")


def _saves(root: Path, beside: Sequence[Path], versions: Callable[[], object]) -> Iterator[None]:
    """Once when the watch has begun, then at each batch of saves. Single files are polled: they may be anywhere."""
    seen = None
    for batch in watch(root, *beside, step=30, rust_timeout=100, yield_on_timeout=True, ignore_permission_denied=True):
        now = versions()
        if now != seen or any(_matters(change, Path(path), root) for change, path in batch):
            seen = now
            yield


def _matters(change: Change, path: Path, root: Path) -> bool:
    """A folder that is moved is reported without its files."""
    may_be_folder = not path.suffix if change == Change.deleted else path.is_dir()
    return path.suffix.lower() in _SUFFIXES or (may_be_folder and path.is_relative_to(root))
