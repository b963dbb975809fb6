"""Bearer tokens. The API takes no cookie, so no other site can make a browser call it."""

from django.http import HttpRequest
from ninja.security import HttpBearer

from changesets.access.actor import Actor
from changesets.actions.tokens import authenticate_token


class ApiRequest(HttpRequest):
    auth: Actor


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        return authenticate_token(token)
