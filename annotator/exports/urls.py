from django.urls import path

from annotator.exports import api, pages

urlpatterns = [
    path("projects/<int:project_id>/export/", pages.export, name="export"),
    path("api/projects/<int:project_id>/exports/", api.Exports.as_view()),
    path("api/projects/<int:project_id>/exports/<int:export_id>/", api.ExportDetail.as_view()),
    path("api/projects/<int:project_id>/exports/<int:export_id>/archive/", api.ExportArchive.as_view()),
    path("api/projects/<int:project_id>/exports/<int:export_id>/manifest/", api.ExportManifest.as_view()),
]
