from django.urls import path

from annotator.reports import pages
from annotator.reports.comparison import api as comparison
from annotator.reports.dashboard import api as dashboard
from annotator.reports.study import api as study
from annotator.reports.validation import api as validation

urlpatterns = [
    path("projects/<int:project_id>/dashboard/", pages.dashboard, name="dashboard"),
    path("projects/<int:project_id>/reports/", pages.reports, name="reports"),
    path("projects/<int:project_id>/reports/<int:report_id>/", pages.report, name="report"),
    path("api/projects/<int:project_id>/dashboard/", dashboard.Dashboard.as_view()),
    path("api/projects/<int:project_id>/dashboard/scans/", dashboard.ScansBehind.as_view()),
    path("api/projects/<int:project_id>/baseline/", dashboard.Baseline.as_view()),
    path("api/readings/<int:reading_id>/overlay/", dashboard.CorrectionOverlay.as_view()),
    path("api/projects/<int:project_id>/reports/", validation.Reports.as_view()),
    path("api/projects/<int:project_id>/reports/<int:report_id>/", validation.ReportDetail.as_view()),
    path("api/projects/<int:project_id>/reports/<int:report_id>/archive/", validation.ReportArchive.as_view()),
    path("api/projects/<int:project_id>/comparisons/", comparison.Comparisons.as_view()),
    path("api/projects/<int:project_id>/studies/", study.Studies.as_view()),
]
