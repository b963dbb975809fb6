"""A form carries what its page showed, in the field `seen`, so that it cannot undo an edit made since.

A script sends no such field. It never saw a page, so its save is never stale.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from django.core import signing
from django.http import HttpRequest, QueryDict

from changesets.errors import Invalid
from console.views.forms import Form

T = TypeVar("T")
_SALT = "seen"


@dataclass(frozen=True)
class Change:
    """In words, for the person whose save was refused."""

    label: str
    was: str
    now: str

    @staticmethod
    def of(label: object, was: object, now: object) -> "Change":
        return Change(str(label), _in_words(was), _in_words(now))

    def __str__(self) -> str:
        return f"{self.label}: was {self.was}, is now {self.now}."


class EditForm(Form):
    """Every form that replaces something stored. A stale save is refused, and comes back ready to be sent again."""

    stored: Mapping[str, object] = {}
    # Why a save was refused.
    meanwhile: Sequence[Change] = ()

    @classmethod
    def of(cls, request: HttpRequest, **stored: object) -> Self:
        """`stored` is what a save would replace: by field, or by label for what no field shows. Lists are sorted."""
        form = super().of(request)
        form.initial = form.stored = stored
        for name in stored.keys() & form.fields.keys():
            # The Back button would put the old text beside a new `seen`.
            form.fields[name].widget.attrs["autocomplete"] = "off"
        return form

    @property
    def seen(self) -> str:
        return self.data.get("seen") or seal(self.stored)

    @property
    def status(self) -> int:
        return 409 if self.meanwhile else super().status

    def attempt(self, action: Callable[..., T]) -> T | None:
        """The action gets only what differs from the stored values, so however slow it is, it undoes no other."""
        seen = seen_in(self.data) or {}
        changed = changed_names(seen, self.stored)
        if undone := [name for name in changed if self.would_undo(name)]:
            labels = {field.name: field.label for field in self}
            self.meanwhile = [Change.of(labels.get(name, name), seen[name], self.stored[name]) for name in undone]
            self._take_in({name: seen[name] for name in changed if name in self.fields})
            return None
        kept = {name for name in self.stored if not self.would_undo(name)} if self.is_bound else set()
        return super().attempt(lambda **values: action(**{name: values[name] for name in values.keys() - kept}))

    def would_undo(self, name: str) -> bool:
        """Whether a save would put something else in the place of this stored value."""
        return name not in self.fields or self._differs(name, self.stored[name])

    def _take_in(self, outdated: Mapping[str, Any]) -> None:
        """The newer values, wherever nothing was typed."""
        assert isinstance(self.data, QueryDict)
        merged = self.data.copy()
        merged["seen"] = seal(self.stored)
        for name, was in outdated.items():
            if isinstance(now := self.stored[name], list):
                typed = set(self.data.getlist(name))
                merged.setlist(name, sorted((set(now) | (typed - set(was))) - (set(was) - typed)))
            elif not self._differs(name, was):
                merged[name] = str(now)
        self.data = merged

    def _differs(self, name: str, value: object) -> bool:
        return self.fields[name].has_changed(value, self[name].data)


def seal(stored: Mapping[str, object]) -> str:
    """The value of `seen`. Anyone can read it, so it must hold no secret."""
    return signing.Signer(salt=_SALT).sign_object(stored, compress=True)


def seen_in(sent: Mapping[str, Any]) -> dict[str, Any] | None:
    if "seen" not in sent:
        return None
    try:
        return dict(signing.Signer(salt=_SALT).unsign_object(sent["seen"]))
    except signing.BadSignature:
        raise Invalid("The form came back incomplete. Reload the page and try again.") from None


def changed_names(seen: Mapping[str, object], stored: Mapping[str, object]) -> list[str]:
    return [name for name, now in stored.items() if name in seen and seen[name] != now]


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "none" if value in (None, "") else str(value)
