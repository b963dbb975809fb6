"""The forms of a page, sent as a browser would send them."""

from dataclasses import dataclass, field
from html.parser import HTMLParser


@dataclass
class PageForm:
    address: str
    # What it would send untouched, by name.
    values: dict = field(default_factory=dict)
    # Each button's value of `do`, which is empty for one without.
    buttons: list = field(default_factory=list)

    def send(self, client, **typed):
        """A field that is given as None is left out, as a cleared checkbox is."""
        fields = {name: value for name, value in (self.values | typed).items() if value is not None}
        return client.post(self.address, {"do": self.buttons[-1]} | fields, follow=True)


class _Reader(HTMLParser):
    def __init__(self, address):
        super().__init__()
        self.address, self.forms, self.form, self.select = address, [], None, None

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        name, kind = attributes.get("name"), attributes.get("type")
        if tag == "form" and attributes.get("method") == "post":
            self.form = PageForm(attributes.get("action", self.address))
            self.forms.append(self.form)
        elif self.form is None or "disabled" in attributes:
            return
        elif tag == "button":
            self.form.buttons.append(attributes["value"] if name == "do" else "")
        elif tag == "select":
            self.select = name
        elif tag == "option" and "selected" in attributes:
            self.form.values[self.select] = [attributes["value"]]
        elif tag == "input" and name and (kind not in ("checkbox", "radio") or "checked" in attributes):
            self.form.values.setdefault(name, []).append(attributes.get("value", "on" if kind == "checkbox" else ""))

    def handle_endtag(self, tag):
        self.form = None if tag == "form" else self.form


def forms_in(response):
    """Those that are posted to the page itself."""
    reader = _Reader(response.request["PATH_INFO"])
    reader.feed(response.text)
    return [form for form in reader.forms if form.address == reader.address]


def form_in(response, button="", **values):
    """The one with that button, and those values."""
    return next(
        form
        for form in forms_in(response)
        if button in form.buttons and all(form.values.get(name) == [value] for name, value in values.items())
    )
