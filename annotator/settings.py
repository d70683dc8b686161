"""Django's settings. Everything an administrator may change comes from the environment."""

import os
import ssl
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

import frontend
from annotator.home import database_file, open_home
from annotator.secret_key import read_key
from imaging.meanings import MEANINGS

# An empty variable counts as unset: an empty home would be the current folder, and an empty broker RabbitMQ.
env = environ.Env()
env.ENVIRON = {name: value for name, value in os.environ.items() if value}

HOME = open_home(Path(env.str("CONTOURLOOP_HOME", default="~/.contourloop")))
PROMPTS_IN_3D = env("CONTOURLOOP_3D_PROMPTS", cast=bool, default=True)
ENCODER_WEIGHTS = env("CONTOURLOOP_ENCODER_WEIGHTS", cast=Path, default=None)
# Not through `env`, which takes a value that starts with $ for the name of another variable.
SECRET_KEY = os.environ.get("CONTOURLOOP_SECRET_KEY") or read_key(HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("CONTOURLOOP_HOSTS", default=[])]

# The address people use. An https one means that a proxy ends TLS and says so in X-Forwarded-Proto.
PUBLIC_URL = env.str("CONTOURLOOP_URL", default="").rstrip("/")
BEHIND_PROXY = PUBLIC_URL.startswith("https://")
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^health/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

OWN_APPS = [
    "annotator.accounts",
    "annotator.projects",
    "annotator.jobs",
    "annotator.scans",
    "annotator.annotation",
    "annotator.iterations",
    "annotator.worklist",
    "annotator.imports",
    "annotator.exports",
    "annotator.pacs",
    "annotator.assist",
    "annotator.guidance",
    "annotator.reports",
    "annotator.diagnosis",
    "annotator.review",
    "annotator.teams",
    "annotator.audit",
    "annotator.demo",
    "annotator.installation",
]
INSTALLED_APPS = [
    *OWN_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "axes",
    "knox",
]
MIDDLEWARE = [
    "annotator.operations.middleware.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "annotator.operations.middleware.Outages",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "annotator.operations.audit_log.middleware.audit_requests",
    "axes.middleware.AxesMiddleware",
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:", "blob:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}
ROOT_URLCONF = "annotator.urls"
WSGI_APPLICATION = "annotator.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DATABASES = {
    "default": env.db_url("DATABASE_URL", default="sqlite://") | {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
}
EMBEDDED = DATABASES["default"]["ENGINE"].endswith("sqlite3")
if EMBEDDED:
    DATABASES["default"]["NAME"] = database_file(HOME)
    DATABASES["default"]["OPTIONS"] = {
        # A transaction that reads and then writes fails at once on a busy database unless it took the lock up front.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)

FILES = env.str("CONTOURLOOP_FILES", default=str(HOME / "files"))
FILES_FOLDER = None if FILES.startswith("s3://") else open_home(Path(FILES))
FILE_CACHE_BYTES = round(env.float("CONTOURLOOP_CACHE_GB", default=20) * 1e9)
STORAGES: dict[str, Any] = {
    "default": {"BACKEND": "annotator.files.DurableFolder", "OPTIONS": {"location": FILES_FOLDER}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if not FILES_FOLDER:
    from botocore.config import Config

    # The endpoint, region and credentials come from the usual AWS_* variables.
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": urlsplit(FILES).netloc,
            "location": urlsplit(FILES).path.strip("/"),
            "max_memory_size": 16 * 2**20,
            # Several providers refuse botocore's own checksums. Without them, the signature covers the SHA-256.
            "client_config": Config(
                request_checksum_calculation=env.str("AWS_REQUEST_CHECKSUM_CALCULATION", default="when_required"),
                response_checksum_validation=env.str("AWS_RESPONSE_CHECKSUM_VALIDATION", default="when_required"),
            ),
        },
    }
# One save may hold every slice of every layer, as when a 3D island is deleted.
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", default="filesystem://")
if CELERY_BROKER_URL == "filesystem://":
    BROKER_FOLDER = str(open_home(HOME / "broker"))
    CELERY_BROKER_TRANSPORT = "annotator.jobs.folder_broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": BROKER_FOLDER,
        "data_folder_out": BROKER_FOLDER,
        "control_folder": BROKER_FOLDER,
        "polling_interval": 0.1,
    }
else:
    # A request that queues a job must not wait for a broker that is down.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5}
BROKER_ADDRESS = urlsplit(CELERY_BROKER_URL.partition(";")[0])
# Left alone, kombu accepts any certificate from Redis, and one for any name from RabbitMQ.
CELERY_BROKER_USE_SSL = {
    "rediss": {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True},
    "amqps": {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": BROKER_ADDRESS.hostname},
}.get(BROKER_ADDRESS.scheme)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = CELERY_WORKER_REDIRECT_STDOUTS = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "projects"
LOGOUT_REDIRECT_URL = "login"
PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", PASSWORD_BACKEND]

# By name and address together, so that neither a stranger nor a colleague behind the same router can lock anyone out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = AXES_VERBOSE = False
AXES_CLIENT_IP_CALLABLE = "annotator.accounts.throttling.client_address"
AXES_LOCKOUT_CALLABLE = "annotator.accounts.throttling.locked_out"

OIDC_RP_CLIENT_ID = env.str("CONTOURLOOP_OIDC_CLIENT_ID", default="")
if OIDC_RP_CLIENT_ID:
    AUTHENTICATION_BACKENDS.append("annotator.accounts.single_sign_on.Backend")
    OIDC_RP_CLIENT_SECRET = env.str("CONTOURLOOP_OIDC_CLIENT_SECRET")
    OIDC_OP_ISSUER = env.str("CONTOURLOOP_OIDC_ISSUER", default="")
    OIDC_OP_AUTHORIZATION_ENDPOINT = env.str("CONTOURLOOP_OIDC_AUTHORIZATION_URL")
    OIDC_OP_TOKEN_ENDPOINT = env.str("CONTOURLOOP_OIDC_TOKEN_URL")
    OIDC_OP_USER_ENDPOINT = env.str("CONTOURLOOP_OIDC_USERINFO_URL")
    OIDC_OP_JWKS_ENDPOINT = env.str("CONTOURLOOP_OIDC_JWKS_URL")
    OIDC_RP_SIGN_ALGO = "RS256"
    OIDC_RP_SCOPES = "openid profile email"
    OIDC_USE_PKCE = True
    OIDC_TIMEOUT = 10
    LOGIN_REDIRECT_URL_FAILURE = "/login/?refused=1"

FRONTEND = Path(frontend.__file__).parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [FRONTEND / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [FRONTEND / "static"]
# There is no build step: files are served from the package, and revalidated so that an upgrade shows at once.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "rest_framework.authentication.SessionAuthentication",
        "knox.auth.TokenAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["annotator.accounts.access.IsSender"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 50,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "annotator.operations.api_errors.explain_error",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer"}
SPECTACULAR_SETTINGS = {
    "TITLE": "ContourLoop",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "RoleEnum": "annotator.projects.models.Role",
        "MeaningEnum": list(MEANINGS),
        "GestureEnum": "annotator.assist.serializers.GESTURES",
        "ObjectGestureEnum": "annotator.assist.serializers.OBJECT_GESTURES",
        "ModalityEnum": "imaging.volume.Modality",
        "ImportableModalityEnum": "annotator.pacs.serializers.IMPORTABLE",
    },
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
}

JSON_LOGS = env.bool("CONTOURLOOP_JSON_LOGS", default=not EMBEDDED)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(name)s %(message)s",
            "timestamp": True,
        },
    },
    "filters": {"no_request": {"()": "annotator.operations.logs.WithoutRequest"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": "json" if JSON_LOGS else "plain",
            "filters": ["no_request"],
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "axes": {"level": "ERROR"},
        # It would warn that the folder has no host name.
        "kombu.connection": {"level": "ERROR" if CELERY_BROKER_URL == "filesystem://" else "WARNING"},
        "annotator": {"level": "INFO" if JSON_LOGS else "WARNING"},
    },
}
