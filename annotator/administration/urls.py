from django.urls import path

from annotator.administration import deletion_api, pages, project_api
from annotator.projects.models import Role
from annotator.projects.pages import plain_project_page

urlpatterns = [
    path("", pages.projects, name="projects"),
    path(
        "projects/<int:project_id>/settings/",
        plain_project_page,
        {"template": "projects/settings.html", "role": Role.LEAD},
        name="project-settings",
    ),
    path("api/projects/", project_api.Projects.as_view()),
    path("api/projects/<int:project_id>/", project_api.ProjectDetail.as_view()),
    path("api/projects/<int:project_id>/protocols/", project_api.Protocols.as_view()),
    path("api/projects/<int:project_id>/deletions/", deletion_api.Deletions.as_view()),
    path("api/projects/<int:project_id>/deletions/preview/", deletion_api.DeletionPreview.as_view()),
]
