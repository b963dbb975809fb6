"""Moves one manifest into another's target, so that what is left to differ is what the change did.

CI compiles for one database and schema, and production for another. Each relation in the compiled SQL then differs,
though nothing has changed.
"""

from typing import Any

from gates.project.dbt.artifacts import Manifest, Node
from gates.project.dbt.naming import DOTTED, relations_in
from gates.sql.parse import parse

_PLACE_KEYS = ("database", "schema", "alias", "target_database", "target_schema")


def undeferred(manifest: Manifest) -> Manifest:
    """With `--defer`, a `ref` to what was not built compiles to production's copy. It is the same model.

    The manifest does not say so. But the SQL then lacks a relation that it depends on, and has its namesake elsewhere.
    """
    own = {node.relation_name for node in relations_in(manifest).values()}
    mended = {}
    for key, node in manifest.nodes.items():
        code = node.compiled_code if node.has_sql and node.compiled_code else ""
        needed = (manifest.nodes[each].relation_name for each in _refs(node, manifest)) if code else ()
        if lacking := {_shape(name): name for name in needed if name and name not in code}:
            foreign = (name for name in DOTTED.findall(code) if name not in own and _shape(name) in lacking)
            mended[key] = _with(node, compiled_code=_renamed(node, {name: lacking[_shape(name)] for name in foreign}))
    return manifest.model_copy(update={"nodes": manifest.nodes | mended}) if mended else manifest


def _refs(node: Node, manifest: Manifest) -> list[str]:
    """With those of the ephemeral models that are copied into it."""
    keys = [key for key in node.depends_on.nodes if key in manifest.nodes]
    for key in keys:
        if manifest.nodes[key].is_ephemeral:
            keys += [
                each for each in manifest.nodes[key].depends_on.nodes if each in manifest.nodes and each not in keys
            ]
    return keys


def _shape(relation_name: str) -> tuple[int, str]:
    return relation_name.count("."), relation_name.rpartition(".")[2]


def moved_to(head: Manifest, base: Manifest) -> Manifest:
    """The base as if it had been compiled in the head's run."""
    if head.metadata.adapter_type != base.metadata.adapter_type:
        return base
    old, new = relations_in(base), relations_in(head)
    moves = _moves(old, new)
    renames = {str(old[key].relation_name): name for key, name in moves.items()}
    stamps = [(was, now) for was, now in zip(_stamps(base), _stamps(head), strict=True) if was and now]

    def move(key: str, node: Node) -> Node:
        code = _renamed(node, renames)
        for was, now in stamps:
            code = code and code.replace(was, now)
        if twin := new.get(key):
            if node.raw_code == twin.raw_code and _same_tokens(code, twin.compiled_code, head):
                code = twin.compiled_code  # macros write the target into comments
            node = _with(node, config=_config(node, twin, moves.get(key) == twin.relation_name))
        return _with(node, compiled_code=code, relation_name=moves.get(key, node.relation_name))

    return base.model_copy(
        update={
            part: {key: move(key, node) if key in old else node for key, node in nodes.items()}
            for part, nodes in (("nodes", base.nodes), ("sources", base.sources))
        }
    )


def _moves(old: dict[str, Node], new: dict[str, Node]) -> dict[str, str]:
    """By unique id, where the head's target would have put each of the base's relations."""
    before, after = ({key: name for key, node in side.items() if (name := node.relation_name)} for side in (old, new))
    built = [key for key in before if key in after and old[key].resource_type != "source"]
    moves = {key: after[key] for key in built if before[key] != after[key] and _placed_alike(old[key], new[key])}
    if 2 * len(moves) <= len(built):
        return {}  # in one target, what moves was moved by the change, through a variable or a macro
    homes = {_home(before[key]): _home(name) for key, name in moves.items()}
    for key, name in before.items():
        if key in moves or name == after.get(key):
            continue
        if key in after and key not in built and _found_alike(old[key], new[key]):
            moves[key] = after[key]
        elif _home(name) in homes:  # what the change removes or renames goes where its neighbours went
            moves[key] = homes[_home(name)] + name.removeprefix(_home(name))
    return moves


def _placed_alike(old: Node, new: Node) -> bool:
    return all(old.unrendered_config.get(key) == new.unrendered_config.get(key) for key in _PLACE_KEYS)


def _found_alike(old: Node, new: Node) -> bool:
    """For sources. Older manifests do not keep how a schema was written, and then another schema is a change."""
    same_writing = (old.unrendered_database, old.unrendered_schema) == (new.unrendered_database, new.unrendered_schema)
    same_schema = old.schema_name == new.schema_name or old.unrendered_schema is not None
    return same_writing and same_schema and old.identifier == new.identifier


def _config(old: Node, new: Node, moved: bool) -> dict[str, Any]:
    """Two releases of dbt list different defaults."""
    written = old.unrendered_config.keys() | new.unrendered_config.keys()
    config = {key: value for key, value in old.config.items() if key in new.config or key in written}
    return config | {
        key: value
        for key, value in new.config.items()
        if (key not in old.config and key not in written) or (moved and key in _PLACE_KEYS)
    }


def _home(relation_name: str) -> str:
    return relation_name.rpartition(".")[0]


def _stamps(manifest: Manifest) -> tuple[str | None, str | None]:
    """`{{ invocation_id }}` and `{{ run_started_at }}`, as they come out in SQL."""
    started = manifest.metadata.run_started_at
    return manifest.metadata.invocation_id, started and started.replace("T", " ")


def _renamed(node: Node, renames: dict[str, str]) -> str | None:
    if not node.compiled_code or not node.has_sql or not renames:
        return node.compiled_code
    return DOTTED.sub(lambda match: renames.get(match[0], match[0]), node.compiled_code)


def _same_tokens(old: str | None, new: str | None, manifest: Manifest) -> bool:
    if old is None or new is None or old == new:
        return False
    sides = [parse(text, str(manifest.metadata.adapter_type)) for text in (old, new)]
    before, after = ([side.text[token.start : token.end + 1] for token in side.tokens] for side in sides)
    return before == after and not any(side.faults for side in sides)


def _with(node: Node, **fields: object) -> Node:
    return node.model_copy(update=fields)
