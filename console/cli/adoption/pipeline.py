"""A folder of `.sql` files as a pipeline."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gates.errors import PlainError
from gates.plane.sources.names import sql_name
from gates.project.model import Relation
from gates.project.names import relation_of
from gates.project.text import decode
from gates.project.tree import MAX_FILE_BYTES

DEFAULT_SCHEMA = "marts"
_NAME = r'(?:\w+|"[^"]+")(?:\.(?:\w+|"[^"]+"))*'
_COMMENTS = r"(?:\s|--[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*+"
_CREATE = re.compile(
    rf"(?P<comments>{_COMMENTS})(?:drop\s+(?:materialized\s+)?(?:table|view)\s[^;]*;{_COMMENTS})?"
    rf"create\s+(?:or\s+replace\s+)?(?:materialized\s+)?(?:table|view)\s+(?:if\s+not\s+exists\s+)?"
    rf"(?P<name>{_NAME})\s+as\b\s*",
    re.IGNORECASE,
)
_READ = re.compile(r"\b(?:from|join)\s+(\w+)\.(\w+)", re.IGNORECASE)


@dataclass(frozen=True)
class Pipeline:
    # From the project's root.
    folder: Path
    # The SQL file of each asset, from that folder.
    assets: dict[Relation, Path]
    # Files to write there. Empty if the SQL is in place already.
    copies: dict[Path, bytes]


def adopt(argument: str, root: Path, source_schemas: set[str], note: Callable[[str], None]) -> Pipeline:
    """`argument` is `SCHEMA=FOLDER` or `FOLDER`. The originals are left as they are."""
    named = re.fullmatch(r"(\w+)=(.+)", argument)
    schema, written = (sql_name(named[1]), named[2]) if named else (None, argument)
    origin = Path(written).expanduser().resolve()
    in_place = origin.parent == root / "pipelines"
    contents = {path.relative_to(origin): path.read_bytes() for path in _sql_files(origin, root, written)}
    texts = {path: _text(Path(written) / path, content) for path, content in contents.items()}
    reads = [(found[1].lower(), found[2].lower()) for text in texts.values() for found in _READ.finditer(text)]
    # Where other files read `staging.orders`, that is what orders.sql makes.
    schemas_read = Counter(read for read in reads if read[0] not in source_schemas)

    assets: dict[Relation, Path] = {}
    for path, text in texts.items():
        creates = None if in_place else _CREATE.match(text)
        relation = relation_of(creates["name"])[-2:] if creates else (_asset_name(path),)
        if len(relation) == 1:
            known = [read[0] for read, _ in schemas_read.most_common() if read[1] == relation[0]]
            beside = [name for name in known if name == sql_name(path.parent.name)]
            relation = (schema or next(iter(beside or known), DEFAULT_SCHEMA), *relation)
        if relation in assets:
            raise PlainError(f"{assets[relation]} and {path} would both make {'.'.join(relation)}. Rename one.")
        assets[relation] = path
        if creates:
            contents[path] = (creates["comments"] + text[creates.end() :]).encode()
            note(f"The copy of {path} keeps the query alone: pipeline.yml names what it makes.")
    folder = Path("pipelines", origin.name if in_place else sql_name(origin.name) or "main")
    return Pipeline(folder, assets, {} if in_place else contents)


def _sql_files(origin: Path, root: Path, written: str) -> list[Path]:
    if not origin.is_dir():
        raise PlainError(f"There is no folder {written}.")
    own = root / "pipelines"
    found = [
        path
        for path in sorted(origin.rglob("*.[sS][qQ][lL]"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(origin).parts)
        and (origin.is_relative_to(own) or not path.is_relative_to(own))
    ]
    if not found:
        raise PlainError(f"There is no .sql file in {written}.")
    return found


def _text(shown: Path, content: bytes) -> str:
    try:
        return decode(content, MAX_FILE_BYTES)
    except PlainError as error:
        raise PlainError(f"{shown}: {error}") from None


def _asset_name(path: Path) -> str:
    """A number in front of a file's name only gave the order to run it in."""
    return sql_name(re.sub(r"^\d+[-_. ]+(?=[^\W\d])", "", path.stem)) or "model"
