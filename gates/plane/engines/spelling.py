"""The SQL that turns an engine's values into the text of a `Result` and back, however deeply they nest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from gates.plane.engines.common_types import TypeTree, array_of, kind_of, split_array
from gates.plane.engines.interface import ResultColumn, quoted

_TEXT = TypeTree("VARCHAR")


class Spelling(ABC):
    """An engine says how to write a leaf, and how to take a nested value apart and build one."""

    def quoted(self, *parts: str) -> str:
        return quoted(*parts)

    @abstractmethod
    def type_name(self, kind: TypeTree) -> str: ...

    @abstractmethod
    def leaf_as_text(self, value: str, kind: TypeTree) -> str: ...

    @abstractmethod
    def leaf_from_text(self, text: str, kind: TypeTree) -> str: ...

    @abstractmethod
    def struct(self, values: Sequence[str], kind: TypeTree) -> str: ...

    @abstractmethod
    def as_json(self, value: str) -> str: ...

    @abstractmethod
    def from_json(self, text: str, kind: TypeTree) -> str: ...

    def each(self, array: str, item: str, made: str) -> str:
        return f"transform({array}, {item} -> {made})"

    def member(self, value: str, kind: TypeTree, place: int) -> str:
        return f"{value}.{self.quoted(kind.parts[place][0])}"

    def column(self, name: str, kind: TypeTree) -> ResultColumn:
        common = str(kind)
        return ResultColumn(name, kind_of(common), split_array(common)[1] > 0, self.type_name(kind), common)

    def as_text(self, value: str, kind: TypeTree) -> str:
        return self.as_json(self._rebuilt(value, kind, True, 0)) if kind.parts else self.leaf_as_text(value, kind)

    def from_text(self, text: str, kind: TypeTree) -> str:
        return self._rebuilt(self.from_json(text, _of_texts(kind)) if kind.parts else text, kind, False, 0)

    def _rebuilt(self, value: str, kind: TypeTree, to_text: bool, depth: int) -> str:
        """The same shape, with each leaf converted. As text, a map is the list of its entries."""
        if not kind.parts:
            leaf: Callable[[str, TypeTree], str] = self.leaf_as_text if to_text else self.leaf_from_text
            return leaf(value, kind)
        if kind.name == "STRUCT":
            members = [
                self._rebuilt(self.member(value, kind, place), part, to_text, depth)
                for place, (_, part) in enumerate(kind.parts)
            ]
            built = self.struct(members, _of_texts(kind) if to_text else kind)
            return f"case when {value} is not null then {built} end"
        item, is_map = f"item{depth}", kind.name == "MAP"
        items = f"map_entries({value})" if is_map and to_text else value
        made = self.each(items, item, self._rebuilt(item, kind.element, to_text, depth + 1))
        return f"map_from_entries({made})" if is_map and not to_text else made


def _of_texts(kind: TypeTree) -> TypeTree:
    if not kind.parts:
        return _TEXT
    if kind.name == "STRUCT":
        return TypeTree("STRUCT", tuple((name, _of_texts(part)) for name, part in kind.parts))
    return array_of(_of_texts(kind.element))
