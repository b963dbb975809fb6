"""Which macros a piece of Jinja may call, in any of its branches."""

from collections.abc import Iterable

from gates.profiles import profiles
from gates.project.dbt.artifacts import Manifest
from gates.project.dbt.templates import Template, template_of


class Macros:
    """Those of the project and its packages. dbt's own move with its release, and not with a change."""

    def __init__(self, manifest: Manifest) -> None:
        adapter = manifest.metadata.adapter_type
        # An adapter brings along the macros of those that it is built on.
        built_in = {"dbt", f"dbt_{adapter}", *(f"dbt_{name}" for name, each in profiles().items() if each.dbt.is_base)}
        self.own = {key: macro for key, macro in manifest.macros.items() if macro.package_name not in built_in}
        self._by_name: dict[str, list[str]] = {}
        for key, macro in self.own.items():
            # `adapter.dispatch('name')` picks one of these.
            name = macro.name.removeprefix("default__").removeprefix(f"{adapter}__")
            for each in dict.fromkeys((macro.name, name)):
                self._by_name.setdefault(each, []).append(key)

    def template(self, key: str) -> Template:
        return template_of(self.own[key].macro_sql if key in self.own else "")

    def called_by(self, words: Iterable[str], known: Iterable[str] = ()) -> set[str]:
        """By unique id, to any depth. `known` are those that dbt saw being called, which leaves out other branches."""
        found = {*self._named(words), *(key for key in known if key in self.own)}
        pending = list(found)
        for key in pending:
            new = self._named(self.template(key).words) - found
            found |= new
            pending += new
        return found

    def _named(self, words: Iterable[str]) -> set[str]:
        return {key for word in words for key in self._by_name.get(word, ())}
