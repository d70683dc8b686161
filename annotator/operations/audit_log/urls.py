from django.urls import path

from annotator.operations.audit_log import api, pages
from annotator.projects.models import Role
from annotator.projects.pages import plain_project_page

urlpatterns = [
    path("audit/", pages.whole_log, name="audit"),
    path("projects/<int:project_id>/audit/", plain_project_page, {"template": "audit/project.html", "role": Role.LEAD}),
    path("api/audit/", api.Events.as_view()),
    path("api/audit/csv/", api.EventsCsv.as_view()),
    path("api/projects/<int:project_id>/audit/", api.Events.as_view()),
    path("api/projects/<int:project_id>/audit/csv/", api.EventsCsv.as_view()),
]
