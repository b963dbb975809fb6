"""An OpenID Connect provider on loopback, which signs in whoever `claims` describes."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "redline", "the client+secret:%41/é"


def new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.key, self.codes = f"http://127.0.0.1:{self.server_port}", new_key(), {}
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.claims, self.token_claims, self.signing_key, self.is_down = {}, {}, self.key, False
        # What its metadata says beside the endpoints (None leaves a key out), and how the client was registered.
        self.metadata, self.method, self.secret = {}, "client_secret_basic", CLIENT_SECRET
        self.token_header, self.methods_tried = {"kid": "k"}, []

    @property
    def environment(self):
        return {"RL_OIDC_ISSUER": self.url, "RL_OIDC_CLIENT_ID": CLIENT_ID, "RL_OIDC_CLIENT_SECRET": CLIENT_SECRET}

    def document(self, path):
        if path == "/userinfo":
            return {"sub": "1", **self.claims}
        if path == "/keys":
            return {"keys": [jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": "k"}]}
        endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")}
        metadata = {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints, **self.metadata}
        return {key: value for key, value in metadata.items() if value is not None}

    def exchange(self, form, authorization):
        method, client = "client_secret_post", [form.get("client_id"), form.get("client_secret")]
        if authorization:
            pair = base64.b64decode(authorization.removeprefix("Basic ")).decode().split(":", 1)
            method, client = "client_secret_basic", [unquote_plus(part) for part in pair]
        self.methods_tried.append(method)
        if authorization and "client_secret" in form:
            return {"error": "invalid_request"}
        if (method, client) != (self.method, [CLIENT_ID, self.secret]):
            return {"error": "invalid_client"}
        asked = self.codes.pop(form["code"], {})
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        if asked.get("code_challenge") != proof:
            return {"error": "invalid_grant"}
        claims = {"iss": self.url, "aud": CLIENT_ID, "sub": "1", "exp": time.time() + 600, "nonce": asked["nonce"]}
        token = jwt.encode(claims | self.token_claims, self.signing_key, "RS256", headers=self.token_header)
        return {"access_token": "access", "id_token": token}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path != "/authorization":
            return self._answer(self.server.document(url.path))
        asked, code = dict(parse_qsl(url.query)), secrets.token_hex(8)
        self.server.codes[code] = asked
        self.send_response(302)
        self.send_header("Location", f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}")
        return self.end_headers()

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._answer(self.server.exchange(form, self.headers["Authorization"]))

    def _answer(self, document):
        self.send_response(503 if self.server.is_down else 400 if "error" in document else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass
