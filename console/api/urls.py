"""The routes, and how each kind of error is answered."""

from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError

from changesets.errors import Forbidden, Invalid, NotFound
from console.api import change_sets, environments
from console.api.auth import BearerToken
from console.api.webhook import git_webhook
from console.web.refusal import problem
from gates.errors import PlainError

api = NinjaAPI(
    title="Redline",
    version="1",
    description='Send `Authorization: Bearer TOKEN`. Every error is `{"error": KIND, "sentence": TEXT}`.',
    auth=BearerToken(),
    urls_namespace="api",
    # Left on, the page would send this server's address to a validator elsewhere.
    docs=Swagger(settings={"validatorUrl": None}),
)
api.add_router("/change-sets", change_sets.router)
api.add_router("", environments.router)


def _refused(request: HttpRequest, error: object) -> HttpResponse:
    if isinstance(error, NotFound):
        return problem(404, "not_found", str(error))
    return problem(
        403 if isinstance(error, Forbidden) else 422 if isinstance(error, Invalid) else 409, "refused", str(error)
    )


def _unauthorized(request: HttpRequest, error: object) -> HttpResponse:
    response = problem(401, "unauthorized", "The token is missing, wrong, expired or revoked.")
    response["WWW-Authenticate"] = "Bearer"
    return response


def _malformed(request: HttpRequest, error: object) -> HttpResponse:
    if not isinstance(error, ValidationError):
        return problem(400, "invalid", "The request's body cannot be read.")
    first = error.errors[0]
    return problem(400, "invalid", f"The request's {first['loc'][-1]} is not right: {first['msg']}.")


@csrf_exempt
def _no_such_route(request: HttpRequest) -> HttpResponse:
    return problem(404, "not_found", "The API has no such route. See /api/v1/docs.")


api.add_exception_handler(PlainError, _refused)
api.add_exception_handler(AuthenticationError, _unauthorized)
for _kind in (ValidationError, HttpError, MultiPartParserError, SuspiciousOperation, UnreadablePostError):
    api.add_exception_handler(_kind, _malformed)

urlpatterns = [
    path("api/v1/", api.urls),
    re_path(r"^api/", _no_such_route, name="api_not_found"),
    path("hooks/git/<str:environment>", git_webhook, name="git_webhook"),
]
