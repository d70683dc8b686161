from django.urls import path

from annotator.projects import api, pages
from annotator.projects.models import Role

urlpatterns = [
    path("", pages.projects, name="projects"),
    path(
        "projects/<int:project_id>/settings/",
        pages.plain_project_page,
        {"template": "projects/settings.html", "role": Role.LEAD},
        name="project-settings",
    ),
    path("api/projects/", api.Projects.as_view()),
    path("api/projects/<int:project_id>/", api.ProjectDetail.as_view()),
    path("api/projects/<int:project_id>/protocols/", api.Protocols.as_view()),
]
