"""Every setting comes from the environment, and each has a default that needs no service. See docs/operating.md."""

from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from console import environment
from console.broker.config import broker_url
from console.home import find_home, make_home, stored_secret
from console.logs import logging_config

RL_HOME = make_home(find_home())
RL_PUBLIC_URL = environment.public_url()
BROKER_URL = broker_url(RL_HOME)
DATABASES = {"default": environment.database(RL_HOME)}
SECRET_KEY = environment.text("RL_SECRET_KEY") or stored_secret(RL_HOME / "secret_key")

RL_SYNC_SECONDS = environment.number("RL_SYNC_SECONDS", 60)
RL_UPLOAD_BYTES = environment.number("RL_UPLOAD_MEGABYTES", 256) * 1024**2
RL_REQUESTS_PER_MINUTE = environment.number("RL_REQUESTS_PER_MINUTE", 6000)
RL_PROXIES = environment.number("RL_PROXIES", 0)
RL_METRICS_TOKEN = environment.text("RL_METRICS_TOKEN")
# Gives the lines of a report in a pull request's comment. It is named here, since `changesets` imports no `console`.
COMMENT_RENDERER = "console.render.markdown.as_comment"
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024**2

DEBUG = False
USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = "console.urls"
LOGGING = logging_config()

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "gates",
    "changesets",
    "console",
]

MIDDLEWARE = [
    "console.web.headers.security_headers",
    "console.web.probes.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "console.web.limits.client_address",
    "console.web.observe.observe",
    "console.web.limits.LimitRate",
    "console.web.limits.limit_size",
    "console.web.outage.AnswerOutages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

# A wheel carries templates/ and static/ inside this package, where Django finds them as an app's own.
_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = [] if (_PACKAGE / "templates").is_dir() else [_PACKAGE.parent]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [root / "templates" for root in _CHECKOUT],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "console.views.context.navigation",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [root / "static" for root in _CHECKOUT]
WHITENOISE_USE_FINDERS = True

CSRF_FAILURE_VIEW = "console.views.errors.csrf_failure"
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

RL_OIDC_ISSUER = environment.text("RL_OIDC_ISSUER")
RL_OIDC_TRUST_EMAIL = bool(environment.number("RL_OIDC_TRUST_EMAIL", 0))
OIDC_ENABLED = bool(RL_OIDC_ISSUER and find_spec("mozilla_django_oidc"))
OIDC_RP_CLIENT_ID = environment.text("RL_OIDC_CLIENT_ID")
OIDC_RP_CLIENT_SECRET = environment.text("RL_OIDC_CLIENT_SECRET")
OIDC_RP_SIGN_ALGO = "RS256"
OIDC_USE_PKCE = True
OIDC_CREATE_USER = False
OIDC_TIMEOUT = 10
AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend"]
if OIDC_ENABLED:
    AUTHENTICATION_BACKENDS.append("console.web.oidc.Backend")

_PUBLIC = urlsplit(RL_PUBLIC_URL)
_HOST = f"[{_PUBLIC.hostname}]" if ":" in str(_PUBLIC.hostname) else _PUBLIC.hostname
ALLOWED_HOSTS = [_HOST, "127.0.0.1", "localhost", "[::1]", *environment.words("RL_ALLOWED_HOSTS")]
CSRF_TRUSTED_ORIGINS = [RL_PUBLIC_URL]
CSRF_COOKIE_HTTPONLY = True
if _PUBLIC.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
elif environment.is_loopback(_PUBLIC.hostname):
    # The four checks that ask for TLS, on traffic that never leaves the machine.
    SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W008", "security.W012", "security.W016"]

_MAIL = environment.mail_server()
EMAIL_HOST, EMAIL_PORT = _MAIL["host"], _MAIL["port"]
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _MAIL["user"], _MAIL["password"]
EMAIL_USE_SSL, EMAIL_USE_TLS = _MAIL["ssl"], _MAIL["starttls"]
EMAIL_TIMEOUT = 10
EMAIL_BACKEND = "changesets.notices.mail.Backend"
DEFAULT_FROM_EMAIL = environment.text("RL_EMAIL_FROM", f"Redline <redline@{_HOST}>")
