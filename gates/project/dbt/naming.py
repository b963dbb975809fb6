"""What dbt's nodes are called in reports, and their relations and columns in SQL."""

import re
from collections import Counter
from collections.abc import Mapping

from gates.profiles import Profile
from gates.project.dbt.artifacts import Manifest, Node
from gates.project.model import Relation

_PART = r'"(?:[^"\n]|""){1,255}"|`[^`\n]{1,255}`|\[[^\]\n]{1,255}\]|[\w$]++'
# A name with at least one dot, as dbt writes a relation into SQL.
DOTTED = re.compile(rf"(?<![\w$])(?:{_PART})(?:\.(?:{_PART}))+")
_PLAIN = re.compile(r"[^\W\d][\w$]*")


def relations_in(manifest: Manifest) -> dict[str, Node]:
    """By unique id: all that SQL can read. Sources come after seeds, so that a source wins a table that is both."""
    built = {key: node for key, node in manifest.nodes.items() if node.has_sql or node.resource_type == "seed"}
    return built | manifest.sources


def names_of(nodes: Mapping[str, Node], root: str | None) -> dict[str, str]:
    """By unique id. Where packages share a name, the root project's node keeps it and the others get a prefix."""
    plain = {key: _plain_name(node) for key, node in nodes.items()}
    uses = Counter(plain.values())
    names = {
        key: name if uses[name] == 1 or nodes[key].package_name == root else f"{nodes[key].package_name}.{name}"
        for key, name in plain.items()
    }
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else key for key, name in names.items()}


def _plain_name(node: Node) -> str:
    if node.resource_type == "source":
        return f"{node.source_name}.{node.name}"
    return node.name if node.version is None else f"{node.name}.v{node.version}"


def relation_of(node: Node, habits: Profile) -> Relation:
    if node.is_ephemeral:
        return ()
    if node.relation_name and DOTTED.fullmatch(node.relation_name):
        return tuple(habits.fold_table(*_unquoted(part)) for part in re.findall(_PART, node.relation_name))
    parts = (node.database, node.schema_name, node.identifier or node.alias or node.name)
    return tuple(habits.fold_table(part, habits.case != "upper") for part in parts if part)


def column_name(written: str, quoted: bool | None, habits: Profile) -> str:
    """A column as YAML names it. A name that SQL could not take unquoted is exact."""
    name, in_quotes = _unquoted(written)
    return habits.fold(name, bool(quoted) or in_quotes or not _PLAIN.fullmatch(name))


def is_column(written: str) -> bool:
    """A test may be given an expression for a column."""
    return bool(_PLAIN.fullmatch(written) or (written[:1] in '"`[' and re.fullmatch(_PART, written)))


def _unquoted(part: str) -> tuple[str, bool]:
    if len(part) > 2 and part[0] + part[-1] in ('""', "``", "[]"):
        return part[1:-1].replace('""', '"'), True
    return part, False
