"""A Metabase on loopback, with the shop's warehouse in it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

KEY, PASSWORD, SESSION = "mb_secret_key", "secret_password", "secret_session"
WAREHOUSE_PASSWORD = "secret_warehouse"
FORBIDDEN = object()
SALES, PEOPLE, OUTSIDE = 1, 2, 3
ID, CUSTOMER_ID, AMOUNT, STATUS, PERSON_ID, COUNTRY, EVENT = 11, 12, 13, 14, 21, 22, 31


def _table(number, schema, name, fields):
    keys = {CUSTOMER_ID: PERSON_ID}
    listed = [{"id": id, "name": column, "fk_target_field_id": keys.get(id)} for id, column in fields.items()]
    return {"id": number, "schema": schema, "name": name, "fields": listed}


METADATA = {
    "id": 7,
    "details": {"dbname": "shop", "password": WAREHOUSE_PASSWORD},
    "tables": [
        _table(SALES, "marts", "sales", {ID: "id", CUSTOMER_ID: "customer_id", AMOUNT: "amount", STATUS: "status"}),
        _table(PEOPLE, "marts", "people", {PERSON_ID: "id", COUNTRY: "country"}),
        _table(OUTSIDE, "logs", "events", {EVENT: "kind"}),
    ],
}


def card(number, query, **more):
    return {"id": number, "name": f"Card {number}", "database_id": 7, "dataset_query": query} | more


def built(**query):
    return {"type": "query", "database": 7, "query": {key.replace("_", "-"): value for key, value in query.items()}}


def staged(*stages):
    return {"lib/type": "mbql/query", "database": 7, "stages": list(stages)}


def native(sql, **tags):
    return {"type": "native", "database": 7, "native": {"query": sql, "template-tags": tags}}


def dashboard(number, name, *cards, **more):
    return {"id": number, "name": name, "dashcards": [{"card_id": each} for each in (*cards, None)]} | more


def answers(cards, dashboards, **more):
    return {
        "/api/database/7/metadata": METADATA,
        "/api/card": [each for each in cards if not each.get("archived")],
        "/api/dashboard": [{"id": each["id"]} for each in dashboards],
        **{f"/api/card/{each['id']}": each for each in cards},
        **{f"/api/dashboard/{each['id']}": each for each in dashboards},
        **{f"/api/{path}": answer for path, answer in more.items()},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        server.seen.append(self.path)
        if server.troubles:
            return self._reply({}, *server.troubles.pop(0))
        if self.headers["X-API-Key"] != KEY and self.headers["X-Metabase-Session"] != SESSION:
            return self._reply("Unauthenticated", 401)
        answer = server.answers.get(address.path)
        if answer is FORBIDDEN:
            return self._reply("You don't have permissions to do that.", 403)
        if callable(answer):
            answer = answer(parse_qs(address.query))
        if isinstance(answer, list) and server.page_size:
            offset = int(parse_qs(address.query).get("offset", [0])[0])
            answer = {"data": answer[offset : offset + server.page_size], "total": len(answer)}
        return self._reply(answer, 404 if answer is None else 200)

    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._reply(*(({"id": SESSION}, 200) if sent["password"] == PASSWORD else ({"errors": sent}, 401)))

    def do_DELETE(self):
        self.server.seen.append(f"DELETE {self.path}")
        self._reply({}, 200)

    def _reply(self, answer, status, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(answers, page_size=None, troubles=()):
    """`troubles` are the statuses, each with its headers, of the first replies."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answers, server.page_size, server.troubles, server.seen = answers, page_size, list(troubles), []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
