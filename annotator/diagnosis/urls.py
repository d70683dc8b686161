from django.urls import path

from annotator.diagnosis import api, pages

urlpatterns = [
    path("projects/<int:project_id>/diagnosis/", pages.diagnosis),
    path("reports/readings/<int:reading_id>/", pages.scan_report),
    path("api/projects/<int:project_id>/diagnosis/", api.Overview.as_view()),
    path("api/projects/<int:project_id>/diagnosis/training/", api.Training.as_view()),
    path("api/projects/<int:project_id>/diagnosis/table/", api.ScanTable.as_view()),
    path("api/scans/<int:scan_id>/diagnosis/", api.ScanDiagnosis.as_view()),
    path("api/scans/<int:scan_id>/diagnosis/suggestion/", api.ScanSuggestion.as_view()),
    path("api/scans/<int:scan_id>/severity/", api.ScanSeverity.as_view()),
    path("api/readings/<int:reading_id>/burden/", api.ReadingBurden.as_view()),
]
