"""A semantic model as one query, each character of which knows its place in the YAML file."""

from functools import lru_cache

from gates.profiles import PORTABLE, Profile, profile_of
from gates.project.model import Column, Model
from gates.project.names import column_name, name_of, relation_of
from gates.project.place import Place
from gates.project.schemas import SemanticFile
from gates.project.statement import Statement
from gates.project.yaml_file import YamlFile, load_yaml
from gates.project.yaml_nodes import Node

_ESCAPE_WIDTHS = {"x": 4, "u": 6, "U": 10}


@lru_cache(maxsize=16_384)
def read_semantic_model(file: str, content: bytes, dialect: str = PORTABLE) -> tuple[Model, Place]:
    entry, document = load_yaml(file, content, SemanticFile)
    model = Model(
        entry.name,
        (),
        _query(entry, document, profile_of(dialect)),
        "semantic_model",
        # As a target, so that an expression that closes its bracket and adds an output is found.
        columns=tuple(Column(name) for name in dict.fromkeys(map(column_name, (*entry.dimensions, *entry.measures)))),
        engines=tuple(entry.engines) if entry.engines else None,
        meta=entry.meta,
        description=entry.description,
        manifest=file,
        table=name_of(relation_of(entry.table)),
    )
    return model, Place(document)


def _query(entry: SemanticFile, document: YamlFile, profile: Profile) -> Statement:
    parts: list[str] = []
    origins: list[int] = []

    def add(text: str, at: int) -> None:
        parts.append(text)
        origins.extend([at] * len(text))

    def copy(text: str, node: Node) -> None:
        parts.append(text)
        origins.extend(origins_of(text, node, document.text))

    for section, fields in (("dimensions", entry.dimensions), ("measures", entry.measures)):
        for name, expression in fields.items():
            node = document.node((section, name))
            add(",\n  (" if parts else "SELECT\n  (", node.start)
            copy(expression, node)
            # On a line of its own, in case the expression ends in a comment.
            add("\n  )", origins[-1])
            add(f" AS {profile.quoted(column_name(name))}", document.node((section, name), key=True).start)
    table = document.node(("table",))
    add("\nFROM ", table.start)
    copy(entry.table, table)
    if entry.dimensions:
        ordinals = ", ".join(str(index + 1) for index in range(len(entry.dimensions)))
        add(f"\nGROUP BY {ordinals}", document.node(("dimensions",), key=True).start)
    return Statement("".join(parts), document.file, document.text, tuple(origins))


def origins_of(value: str, node: Node, source: str) -> list[int]:
    """Where each character of a scalar's value stands, through quotes, escapes, indentation and folding."""
    at = node.start
    if source[at : at + 1] in ("&", "!"):  # an anchor or a tag comes first
        at = max(at, source.find(node.style or value[:1], at + len(source[at : node.end].split(None, 1)[0]), node.end))
    if node.style in ("|", ">"):
        at = source.find("\n", at, node.end) + 1 or at
    elif node.style:
        at += 1
    last = max(node.start, node.end - 1)
    origins = []
    for char in value:
        while at < last and not char.isspace() and source[at].isspace():
            at += 1
        origins.append(min(at, last))
        if node.style == '"' and source[at : at + 1] == "\\":
            at += _ESCAPE_WIDTHS.get(source[at + 1 : at + 2], 2)
        elif node.style == "'" and char == "'":
            at += 2
        elif not char.isspace() or source[at : at + 1].isspace():
            at += 1
    return origins
