from django.urls import path

from annotator.projects.pages import plain_project_page

urlpatterns = [
    path("projects/<int:project_id>/", plain_project_page, {"template": "worklist/list.html"}, name="worklist"),
]
