from django.urls import path

from annotator.reports import pages
from annotator.reports.dashboard import api as dashboard

urlpatterns = [
    path("projects/<int:project_id>/dashboard/", pages.dashboard, name="dashboard"),
    path("api/projects/<int:project_id>/dashboard/", dashboard.Dashboard.as_view()),
    path("api/projects/<int:project_id>/dashboard/scans/", dashboard.ScansBehind.as_view()),
    path("api/projects/<int:project_id>/baseline/", dashboard.Baseline.as_view()),
    path("api/readings/<int:reading_id>/overlay/", dashboard.CorrectionOverlay.as_view()),
]
