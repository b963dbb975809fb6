"""Forms only gather values. The actions check them, and their refusals come back as the forms' errors."""

from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from changesets.errors import Forbidden, Invalid, NotFound, Refused

T = TypeVar("T")


class Form(forms.Form):
    # Where a page has several forms: the value of the button named `do` that sends this one.
    do = ""

    @classmethod
    def of(cls, request: HttpRequest, **initial: object) -> Self:
        """Bound, if it is the one that was sent."""
        was_sent = request.method == "POST" and request.POST.get("do", "") == cls.do
        return cls(request.POST if was_sent else None, initial=initial, auto_id=f"{cls.do or 'id'}_%s")

    @property
    def status(self) -> int:
        return 400 if self.errors else 200

    def offer(self, name: str, choices: Iterable[Any], blank: str | None = None) -> Self:
        """Sets a field's choices. A choice is a value, or a value and its label."""
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        pairs = [each if isinstance(each, tuple) else (str(each), str(each)) for each in choices]
        field.choices = pairs if blank is None else [("", blank), *pairs]
        return self

    def attempt(self, action: Callable[..., T]) -> T | None:
        """Calls the action with the values by name, if the form was sent and is whole."""
        if not self.is_valid():
            return None
        try:
            return action(**self.cleaned_data)
        except Forbidden:
            raise
        except (Refused, NotFound) as refusal:
            name = refusal.field if isinstance(refusal, Invalid) else ""
            self.add_error(name if name in (field.name for field in self.visible_fields()) else None, str(refusal))
            return None


class Filters(Form):
    """A list's filters. One that cannot be understood shows its error, and the list is then empty."""

    @classmethod
    def of(cls, request: HttpRequest, **initial: object) -> Self:
        return cls({**initial, **{name: value for name, value in request.GET.items() if value}})


def search_field(placeholder: str) -> forms.CharField:
    widget = forms.SearchInput({"placeholder": placeholder})
    return forms.CharField(label="Search", required=False, max_length=500, widget=widget)


def password_field(label: str, autocomplete: str, *, required: bool = True, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, required=required, help_text=help_text, widget=widget)


class NewPasswordForm(Form):
    password = password_field("New password", "new-password", help_text="At least 10 characters.")
    again = password_field("Password again", "new-password")

    def clean(self) -> None:
        again = self.cleaned_data.pop("again", None)
        if again is not None and again != self.cleaned_data.get("password"):
            self.add_error("again", "The two passwords differ.")


def render_forms(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    """With the status of the form in the context that was refused, if one was."""
    status = max((value.status for value in context.values() if isinstance(value, Form)), default=200)
    return render(request, template, context, status=status)
