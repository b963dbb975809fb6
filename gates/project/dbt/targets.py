"""Moves one manifest into another's target, so that what is left to differ is what the change did.

CI compiles for one database and schema, and production for another. Each relation in the compiled SQL then differs,
though nothing has changed.
"""

from typing import Any

from gates.project.dbt.artifacts import Manifest, Node
from gates.project.dbt.data_tests import tests_in
from gates.project.dbt.macros import Macros
from gates.project.dbt.naming import DOTTED, relations_in
from gates.project.dbt.stamps import Stamps
from gates.project.dbt.templates import OF_THE_RUN, template_of
from gates.sql.parse import parse

_PLACE_KEYS = ("database", "schema", "alias", "target_database", "target_schema")
_OF_THE_TARGET = frozenset({"is_incremental", "target"})


def undeferred(manifest: Manifest) -> Manifest:
    """With `--defer`, a `ref` to what was not built compiles to production's copy. It is the same model.

    The manifest does not say so. But the SQL then lacks a relation that it depends on, and has its namesake elsewhere.
    """
    own = {node.relation_name for node in relations_in(manifest).values()}
    mended = {}
    for key, node in manifest.nodes.items():
        code = node.compiled_code if node.is_query and node.compiled_code else ""
        needed = (manifest.nodes[each].relation_name for each in _refs(node, manifest)) if code else ()
        lacking = {_shape(name): name for name in needed if name and name not in code}
        if any(table in code for _, table in lacking):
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


def moved_to(head: Manifest, base: Manifest, knows_variables: bool = False) -> Manifest:
    """The base as if it had been compiled in the head's run. `knows_variables`: an edit of one is noticed elsewhere."""
    if head.metadata.adapter_type != base.metadata.adapter_type:
        return base
    old, new = relations_in(base), relations_in(head)
    macros = Macros(base), Macros(head)
    # Where the change edits how tables are named, there is no telling which moves are not its own.
    moves = _moves(old, new) if _naming(macros[0]) == _naming(macros[1]) else {}
    renames = {str(old[key].relation_name): name for key, name in moves.items()}
    if moves:
        functions = base.functions.keys() & head.functions.keys()
        renames |= {_called(base.functions[key], base): _called(head.functions[key], head) for key in functions}
    stamps = Stamps(base, head)

    def move(key: str, node: Node) -> Node:
        code = _renamed(node, renames)
        code = code and stamps.moved(code, node, new.get(key))
        if twin := new.get(key):
            if node.raw_code == twin.raw_code and _same_tokens(code, twin.compiled_code, head):
                code = twin.compiled_code  # macros write the target into comments
            elif code != twin.compiled_code and _differs_by_the_run(
                _with(node, compiled_code=code), twin, head, macros, knows_variables
            ):
                code = twin.compiled_code
            node = _with(node, config=_hooks_renamed(node.config, renames))
            same_release = base.metadata.release == head.metadata.release
            node = _with(node, config=_config(node, twin, moves.get(key) == twin.relation_name, same_release))
        return _with(node, compiled_code=code, relation_name=moves.get(key, node.relation_name))

    later = tests_in(head)

    def move_test(node: Node, twin: Node | None) -> Node:
        code = _renamed(node, renames)
        code = code and stamps.moved(code, node, twin)
        if twin and (code is None or twin.compiled_code is None):
            # `dbt run` compiles no test, and `--select` only some. That makes no test new, and drops none.
            code = twin.compiled_code if twin.compiled_code is None or _written_alike(node, twin, *macros) else None
        elif twin and _same_tokens(code, twin.compiled_code, head):
            code = twin.compiled_code
        return _with(node, compiled_code=code)

    tests = {key: move_test(node, later.get(key)) for key, node in tests_in(base).items()}
    return base.model_copy(
        update={
            part: {key: move(key, node) if key in old else tests.get(key, node) for key, node in nodes.items()}
            for part, nodes in (("nodes", base.nodes), ("sources", base.sources))
        }
    )


def _written_alike(old: Node, new: Node, before: Macros, after: Macros) -> bool:
    written = [(each.raw_code, each.test_metadata, each.config.get("where")) for each in (old, new)]
    called = after.called_by(template_of(new.raw_code or "").words, new.depends_on.macros)
    return written[0] == written[1] and all(before.template(key).code == after.template(key).code for key in called)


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


def _naming(macros: Macros) -> dict[str, str]:
    keys = macros.called_by(f"generate_{part}_name" for part in ("database", "schema", "alias"))
    return {key: macros.template(key).code for key in keys}


def _called(function: Node, manifest: Manifest) -> str:
    """As compiled SQL spells it, which is in the quotes that tables have."""
    table = next((node.relation_name for node in manifest.nodes.values() if node.relation_name), "")
    quote = table[0] if table[:1] in ('"', "`") else ""
    parts = (function.database, function.schema_name, function.alias or function.name)
    return function.relation_name or ".".join(f"{quote}{part}{quote}" for part in parts if part)


def _differs_by_the_run(
    old: Node, new: Node, head: Manifest, macros: tuple[Macros, Macros], knows_variables: bool
) -> bool:
    """Whether unedited code compiled differently only for its dbt target, or for whether its table was there."""
    if old.raw_code != new.raw_code or not new.has_sql or new.compiled_code is None:
        return False
    written = template_of(new.raw_code or "").words
    called = [{key: side.template(key) for key in side.called_by(written, new.depends_on.macros)} for side in macros]
    if {key: each.code for key, each in called[0].items()} != {key: each.code for key, each in called[1].items()}:
        return False
    if (new.model_extra or {}).get("language") == "python":
        return True
    words = written.union(*(each.words for each in called[1].values()))
    others = (
        (OF_THE_RUN - _OF_THE_TARGET) | {"graph", "model", "statement", "get"} | (set() if knows_variables else {"var"})
    )
    if words.isdisjoint(_OF_THE_TARGET) or not words.isdisjoint(others):
        return False
    # An input that the change renames, or an ephemeral one that it edits, shows in the SQL too.
    inputs = [head.nodes.get(key) or head.sources.get(key) for key in new.depends_on.nodes]
    names = [each.relation_name for each in inputs if each]
    return all(name and (name in (old.compiled_code or "")) == (name in new.compiled_code) for name in names)


def _hooks_renamed(config: dict[str, Any], renames: dict[str, str]) -> dict[str, Any]:
    """A hook that is put together with `this` holds the table's name."""

    def renamed(hook: Any) -> Any:
        if not isinstance(hook, dict) or not isinstance(hook.get("sql"), str):
            return hook
        return hook | {"sql": DOTTED.sub(lambda match: renames.get(match[0], match[0]), hook["sql"])}

    hooks = [key for key in ("pre-hook", "post-hook") if renames and isinstance(config.get(key), list)]
    return config | {key: list(map(renamed, config[key])) for key in hooks} if hooks else config


def _placed_alike(old: Node, new: Node) -> bool:
    for key in _PLACE_KEYS:
        words = template_of(str(new.unrendered_config.get(key) or "")).words
        if "var" in words and words.isdisjoint(OF_THE_RUN) and old.config.get(key) != new.config.get(key):
            return False
    return all(old.unrendered_config.get(key) == new.unrendered_config.get(key) for key in _PLACE_KEYS)


def _found_alike(old: Node, new: Node) -> bool:
    """For sources. Older manifests do not keep how a schema was written, and then another schema is a change."""
    same_writing = (old.unrendered_database, old.unrendered_schema) == (new.unrendered_database, new.unrendered_schema)
    same_schema = old.schema_name == new.schema_name or old.unrendered_schema is not None
    return same_writing and same_schema and old.identifier == new.identifier


def _config(old: Node, new: Node, moved: bool, same_release: bool) -> dict[str, Any]:
    """Two releases of dbt list different defaults."""
    if not moved and old.config.keys() == new.config.keys():
        return old.config
    written = old.unrendered_config.keys() | new.unrendered_config.keys()
    one_sided = (old.config.keys() ^ new.config.keys()) - written
    defaults = {key for key in one_sided if not same_release or not (old.config.get(key) or new.config.get(key))}
    config = {key: value for key, value in old.config.items() if key not in defaults}
    return config | {
        key: value for key, value in new.config.items() if key in defaults or (moved and key in _PLACE_KEYS)
    }


def _home(relation_name: str) -> str:
    return relation_name.rpartition(".")[0]


def _renamed(node: Node, renames: dict[str, str]) -> str | None:
    if not node.compiled_code or not node.is_query or not renames:
        return node.compiled_code
    return DOTTED.sub(lambda match: renames.get(match[0], match[0]), node.compiled_code)


def _same_tokens(old: str | None, new: str | None, manifest: Manifest) -> bool:
    if old is None or new is None or old == new:
        return False
    sides = [parse(text, str(manifest.metadata.adapter_type)) for text in (old, new)]
    before, after = ([side.text[token.start : token.end + 1] for token in side.tokens] for side in sides)
    return before == after and not any(side.faults for side in sides)


def _with(node: Node, **fields: object) -> Node:
    is_same = all(getattr(node, name) is value for name, value in fields.items())
    return node if is_same else node.model_copy(update=fields)
