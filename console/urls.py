from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("console.api.urls")),
    path("", include("console.views.urls")),
]
if settings.OIDC_ENABLED:
    urlpatterns.append(path("oidc/", include("console.web.oidc")))

handler400 = "console.views.errors.bad_request"
handler403 = "console.views.errors.forbidden"
handler404 = "console.views.errors.not_found"
handler500 = "console.views.errors.server_error"
