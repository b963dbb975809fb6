"""Edits to Jinja whose effect a compile may not show: it takes one branch of each `if`, for one target."""

import json
from collections.abc import Iterable
from functools import cached_property

from gates.project.dbt.artifacts import Manifest, Node
from gates.project.dbt.macros import Macros
from gates.project.dbt.templates import OF_THE_RUN, Branch, Part, Template, bare_sql, template_of

HOOKS = ("pre-hook", "post-hook", "pre_hook", "post_hook", "sql_header")
_MAY_DECIDE = OF_THE_RUN | {"var", "this", "run_started_at", "modules", "graph"}


class JinjaEdits:
    def __init__(self, base: Manifest, head: Manifest, variables: Iterable[str]) -> None:
        """`variables` are those whose values the change edits."""
        self._old, self._new, self._variables = Macros(base), Macros(head), frozenset(variables)
        self._adapter = head.metadata.adapter_type
        # Edited macros that something calls.
        self.used: set[str] = set()

    @cached_property
    def edited(self) -> set[str]:
        """The macros that came, went, or changed in more than comments and layout."""
        old, new = self._old, self._new
        sides = {key: (old.own.get(key), new.own.get(key)) for key in old.own.keys() | new.own.keys()}
        return {
            key
            for key, (before, after) in sides.items()
            if not (before and after and before.macro_sql == after.macro_sql)
            and old.template(key).code != new.template(key).code
        }

    def hides(self, old: Node, new: Node) -> bool:
        """Whether the model's code changed in a way that its two compiled forms do not show."""
        if old.raw_code == new.raw_code and not self.edited and not self._variables:
            return False
        before, after = template_of(old.raw_code or ""), template_of(new.raw_code or "")
        called = self._called(before.words | after.words, [*old.depends_on.macros, *new.depends_on.macros])
        words = self._with_macros(before.words | after.words, called)
        edited = called & self.edited
        self.used |= edited
        if before.code == after.code and not edited and not words & self._variables:
            return False
        compiled = bare_sql(old.compiled_code or ""), bare_sql(new.compiled_code or "")
        if compiled[0] == compiled[1] and (before.code != after.code or words & self._variables):
            return True
        if not words & _MAY_DECIDE:
            return False
        pairs = [(before, after), *((self._old.template(key), self._new.template(key)) for key in called)]
        return any(self._hides(*pair, *compiled) for pair in pairs)

    def words_of(self, node: Node) -> frozenset[str]:
        """The names in its code, and in the macros that it may call."""
        words = template_of(node.raw_code or "").words
        return self._with_macros(words, self._called(words, node.depends_on.macros))

    def note_calls(self, node: Node) -> None:
        """For a model that came or went, and its macros with it."""
        if self.edited:
            self.used |= self._called(template_of(node.raw_code or "").words, node.depends_on.macros) & self.edited

    def reaches_hooks(self, node: Node) -> bool:
        """Whether an edited macro or variable is used by one of its hooks, or by its materialization."""
        if not self.edited and not self._variables:
            return False
        hooks = [template_of(text) for text in hooks_of(node)]
        named = {f"materialization_{node.config.get('materialized')}_{each}" for each in ("default", self._adapter)}
        named.add(f"get_incremental_{node.config.get('incremental_strategy')}_sql")
        return self._uses_an_edit(frozenset(named).union(*(hook.words for hook in hooks)))

    def feeds(self, node: Node) -> bool:
        """Whether a test, function or project hook uses an edited macro or variable."""
        return bool(self.edited or self._variables) and self._uses_an_edit(template_of(node.raw_code or "").words)

    def _uses_an_edit(self, words: frozenset[str]) -> bool:
        called = self._called(words, ())
        self.used |= called & self.edited
        return bool(called & self.edited or self._with_macros(words, called) & self._variables)

    def _hides(self, before: Template, after: Template, old_sql: str, new_sql: str) -> bool:
        if _asking(before) != _asking(after):
            return True
        old, new = _by_condition(before), _by_condition(after)
        if old.keys() != new.keys():
            return True
        reset = {word for tag in _settings(before) ^ _settings(after) for word in tag}
        if any(part.words & reset for part in _asking(after)):
            return True
        for key, branch in new.items():
            if branch.code != old[key].code:
                # A short piece can be found anywhere, so the compiled SQL must also have moved with the edit.
                shown = old[key].shows_in(old_sql) and branch.shows_in(new_sql)
                if not shown or (branch.shows_in(old_sql) and old[key].shows_in(new_sql)):
                    return True
            elif not branch.shows_in(new_sql) and self._is_moved(branch.words, reset):
                return True
            if self._is_moved(frozenset(word for tag in branch.conditions for word in tag.words), reset):
                return True
        return False

    def _is_moved(self, words: frozenset[str], reset: set[str]) -> bool:
        return bool(words & reset) or self._uses_an_edit(words)

    def _called(self, words: frozenset[str], known: Iterable[str]) -> set[str]:
        known = list(known)
        return self._old.called_by(words, known) | self._new.called_by(words, known)

    def _with_macros(self, words: frozenset[str], called: set[str]) -> frozenset[str]:
        return words.union(*(side.template(key).words for key in called for side in (self._old, self._new)))


def uncompiled_branches(node: Node) -> list[Branch]:
    """Those with SQL that another run may take, and that this compile did not."""
    if "{%" not in (node.raw_code or ""):
        return []
    template = template_of(node.raw_code or "")
    if not template.words & _MAY_DECIDE:
        return []
    compiled = bare_sql(node.compiled_code or "")
    return [branch for branch in template.branches if branch.has_output and not branch.shows_in(compiled)]


def hooks_of(node: Node) -> list[str]:
    values = (value for key in HOOKS if (value := node.config.get(key)))
    hooks = (hook for value in values for hook in (value if isinstance(value, list) else [value]))
    texts = (hook.get("sql", hook) if isinstance(hook, dict) else hook for hook in hooks)
    return [text if isinstance(text, str) else json.dumps(text) for text in texts]


def _asking(template: Template) -> list[Part]:
    """The tags that may give something else in another run."""
    asking = (part for part in template.parts if part.words & OF_THE_RUN or {"if", "else", "var"} <= part.words)
    return sorted(asking, key=lambda part: part.text)


def _settings(template: Template) -> set[tuple[str, ...]]:
    """Each `set` as the name that it sets, and all that it says. A block counts with its body."""
    found = set()
    for at, part in enumerate(template.parts):
        if part.keyword in ("set", "do", "for"):
            rest = template.parts[at:] if part.keyword == "set" and " = " not in part.text else (part,)
            end = next((place for place, each in enumerate(rest) if each.keyword == "endset"), 1)
            found.add((part.text.split(" ")[1] if " " in part.text else "", *(f" {each.text}" for each in rest[:end])))
    return found


def _by_condition(template: Template) -> dict[tuple[tuple[str, ...], int], Branch]:
    found: dict[tuple[tuple[str, ...], int], Branch] = {}
    for branch in template.branches:
        conditions = tuple(tag.text for tag in branch.conditions)
        found[conditions, sum(key[0] == conditions for key in found)] = branch
    return found
