"""The git host's call after a push, or a change to a pull request."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from changesets.actions.sync import receive_webhook
from changesets.errors import Forbidden
from console.web.refusal import problem


@csrf_exempt
@require_POST
def git_webhook(request: HttpRequest, environment: str) -> HttpResponse:
    try:
        receive_webhook(environment, request.body, request.headers)
    except Forbidden as refusal:
        return problem(403, "refused", str(refusal))
    return JsonResponse({"sentence": "A sync will start."}, status=202)
