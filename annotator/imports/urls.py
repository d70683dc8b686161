from django.urls import path

from annotator.imports import api, pages
from annotator.projects.models import Role
from annotator.projects.pages import plain_project_page

ONE = "api/projects/<int:project_id>/imports/<int:import_id>/"

urlpatterns = [
    path(
        "projects/<int:project_id>/import/",
        plain_project_page,
        {"template": "imports/import.html", "role": Role.LEAD},
        name="import",
    ),
    path("projects/<int:project_id>/import/links/", pages.link_table, name="link-table"),
    path("api/projects/<int:project_id>/links/", api.LinkTable.as_view(), name="link-table-csv"),
    path("api/projects/<int:project_id>/imports/", api.Imports.as_view()),
    path(ONE, api.ImportDetail.as_view()),
    path(f"{ONE}uploads/", api.Uploads.as_view()),
    path(f"{ONE}uploads/<int:upload_id>/parts/<int:offset>/", api.UploadPart.as_view()),
    path(f"{ONE}check/", api.Check.as_view()),
    path(f"{ONE}start/", api.Start.as_view()),
]
