"""The API's client as commands use it: it prints the answers."""

from typing import Any

import click

from console.cli.output import print_json
from console.client import ApiClient, Refused, saved_address
from console.render.plain import plain


class Refusal(click.exceptions.Exit):
    """The server understood, and said no. Its answer has been printed."""

    def __init__(self) -> None:
        super().__init__(1)


class Client(ApiClient):
    def __init__(self, url: str, token: str, output: str = "text") -> None:
        super().__init__(url, token)
        self._output = output

    @classmethod
    def configured(cls, output: str = "text") -> "Client":
        return cls(*saved_address(), output)

    def post(self, path: str, **request: Any) -> dict[str, Any]:
        """A refusal prints the server's sentence and exits 1."""
        try:
            return super().post(path, **request)
        except Refused as refused:
            self.show(refused.answer, str(refused))
            raise Refusal from None

    def show(self, document: object, *lines: str) -> None:
        if self._output == "json":
            print_json(document)
        else:
            click.echo("\n".join(map(plain, lines)))
