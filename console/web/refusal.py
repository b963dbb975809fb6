"""A refusal made before any view runs: JSON for programs, plain text for people."""

from django.http import HttpRequest, HttpResponse, JsonResponse


def problem(status: int, error: str, sentence: str) -> JsonResponse:
    return JsonResponse({"error": error, "sentence": sentence}, status=status)


def refuse(request: HttpRequest, status: int, error: str, sentence: str) -> HttpResponse:
    if request.path.startswith(("/api/", "/hooks/")):
        return problem(status, error, sentence)
    return HttpResponse(f"{sentence}\n", status=status, content_type="text/plain; charset=utf-8")
