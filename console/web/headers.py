"""The content security policy: nothing inline, and nothing from another origin."""

from django.http import HttpRequest, HttpResponse

from console.web.limits import View

POLICY = "; ".join(
    [
        "default-src 'self'",
        "img-src 'self' data:",
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    ]
)


def security_headers(view: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = view(request)
        response["Content-Security-Policy"] = POLICY
        # What a page holds depends on who asks, so no shared cache may keep it. Static files say otherwise.
        response.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware
