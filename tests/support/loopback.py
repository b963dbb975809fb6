"""An HTTP server on loopback that stands in for a git host."""

import json
import re
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from changesets.hosts.interface import HostError
from changesets.hosts.registry import connect

LINK = "https://redline.example.com/c/1"
TOKEN = "a-token-only-for-tests"


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: object
    body: object


class Refusal(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def route(method, path):
    """Marks a method that takes the call and the path's parts, and gives the reply's JSON."""

    def mark(function):
        function.route = (method, path)
        return function

    return mark


class Loopback:
    """Set `interfere` to a function of the call and the handler. If it gives something true, it has answered."""

    prefix = ""
    page = 2
    # Routes that the description may lack.
    undescribed = ()

    def __init__(self, description=None):
        self.description, self.calls, self.interfere = description, [], None
        self.closing, self._faults = threading.Event(), []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.host = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self._faults, "\n".join(self._faults)

    @property
    def writes(self):
        return [call for call in self.calls if call.method != "GET"]

    def client(self, seconds=60):
        return connect(self.kind, self.url, self.project, TOKEN, seconds)

    def fail_with(self, status, data=None, headers=None):
        self.interfere = lambda call, handler: handler.reply(status, data, headers)

    def is_let_in(self, headers):
        raise NotImplementedError

    def next_page_headers(self, number):
        raise NotImplementedError

    def as_sent(self, data):
        """For what the real host sends against its own description."""
        return data

    def answer(self, call, handler):
        self.calls.append(call)
        try:
            if not (self.interfere and self.interfere(call, handler)):
                handler.reply(*self._routed(call))
        except ConnectionError:
            handler.close_connection = True
        except Exception:
            self._faults.append(f"{call.method} {call.path}: {traceback.format_exc()[:3000]}")
            handler.reply(500, None)

    def _routed(self, call):
        function, parts = self._function_for(call)
        operation = self.description and self.description.operation(*function.route)
        if operation:
            self.description.check_request(operation, call.query, call.body)
        else:
            assert not self.description or function.route[1] in self.undescribed, "The description lacks this route"
        status, headers = 201 if call.method == "POST" else 200, {}
        try:
            if not self.is_let_in(call.headers):
                raise Refusal(401, "Bad credentials")
            data = function(call, *parts)
        except Refusal as refusal:
            status, data = refusal.status, {"message": refusal.message}
        if isinstance(data, list):
            number, size = int(call.query.get("page", 1)), self.size_of_page(call)
            headers = self.next_page_headers(number + 1) if len(data) > number * size else {}
            data = data[(number - 1) * size : number * size]
        return (
            status,
            self.as_sent(self.description.whole_reply(operation, status, data) if operation else data),
            headers,
        )

    def size_of_page(self, call):
        return self.page

    def _function_for(self, call):
        for function in (getattr(self, name) for name, each in vars(type(self)).items() if hasattr(each, "route")):
            method, path = function.route
            found = re.fullmatch(self.prefix + re.sub(r"\{\w+\}", "([^/]+)", path), call.path)
            if found and method == call.method:
                return function, [unquote(part) for part in found.groups()]
        raise AssertionError("No such route")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url, content = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, url.path, dict(parse_qsl(url.query)), self.headers, json.loads(content or "null"))
        self.server.host.answer(call, self)

    do_POST = do_PUT = do_PATCH = do_GET

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def reply(self, status, data, headers=None):
        content = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.send_response_only(status)
        for name, value in (
            {"Content-Length": len(content), "Date": self.date_time_string()} | (headers or {})
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        return True

    def log_message(self, *_):
        pass


def error_of(call, *arguments):
    with pytest.raises(HostError) as caught:
        call(*arguments)
    return caught.value
