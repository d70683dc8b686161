from django.urls import path

from annotator.pacs import api, pages

urlpatterns = [
    path("pacs/", pages.servers, name="pacs-servers"),
    path("projects/<int:project_id>/pacs/", pages.project_pacs, name="pacs"),
    path("api/pacs/", api.Servers.as_view()),
    path("api/pacs/<int:server_id>/", api.ServerDetail.as_view()),
    path("api/pacs/<int:server_id>/check/", api.ServerCheck.as_view()),
    path("api/projects/<int:project_id>/pacs/<int:server_id>/studies/", api.Studies.as_view()),
    path("api/projects/<int:project_id>/pacs/<int:server_id>/series/", api.Series.as_view()),
    path("api/projects/<int:project_id>/pacs/<int:server_id>/retrieve/", api.Retrieval.as_view()),
    path("api/projects/<int:project_id>/pacs/<int:server_id>/send/", api.Sending.as_view()),
]
