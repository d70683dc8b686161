from django.urls import path

from annotator.worklist import api, pages

urlpatterns = [
    path("projects/<int:project_id>/", pages.worklist, name="worklist"),
    path("api/projects/<int:project_id>/worklist/", api.Worklist.as_view()),
    path("api/projects/<int:project_id>/worklist/counts/", api.StatusCounts.as_view()),
    path("api/projects/<int:project_id>/next/", api.Next.as_view()),
    path("api/projects/<int:project_id>/assignments/", api.Assignments.as_view()),
    path("api/projects/<int:project_id>/splits/", api.Splits.as_view()),
]
