from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

ROUTED = (
    *("accounts", "jobs", "scans", "annotation", "worklist", "review", "teams", "iterations", "guidance"),
    *("assist", "imports", "exports", "pacs", "reports", "diagnosis", "administration", "demo"),
    *("operations", "operations.audit_log"),
)

urlpatterns = [
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    *(path("", include(f"annotator.{app}.urls")) for app in ROUTED),
]
