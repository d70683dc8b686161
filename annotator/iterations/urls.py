from django.urls import path

from annotator.iterations import api
from annotator.projects.pages import plain_project_page

urlpatterns = [
    path(
        "projects/<int:project_id>/models/", plain_project_page, {"template": "iterations/models.html"}, name="models"
    ),
    path("api/projects/<int:project_id>/iterations/", api.Iterations.as_view()),
    path("api/projects/<int:project_id>/models/<int:version_id>/activate/", api.Activation.as_view()),
    path("api/projects/<int:project_id>/models/<int:version_id>/archive/", api.ModelExport.as_view()),
    path("api/projects/<int:project_id>/models/choices/", api.Choices.as_view()),
    path("api/projects/<int:project_id>/models/import/", api.ModelImport.as_view()),
]
