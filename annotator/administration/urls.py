from django.urls import path

from annotator.administration import deletion_api, layer_api, pages, project_api

LAYERS = "api/projects/<int:project_id>/layers/"
LABEL = f"{LAYERS}<slug:layer>/labels/<int:value>/"

urlpatterns = [
    path("", pages.projects, name="projects"),
    path("projects/<int:project_id>/settings/", pages.settings, name="project-settings"),
    path("api/projects/", project_api.Projects.as_view()),
    path("api/data-set-layer/", project_api.DataSetLayer.as_view()),
    path("api/projects/<int:project_id>/", project_api.ProjectDetail.as_view()),
    path("api/projects/<int:project_id>/archive/", project_api.Archive.as_view()),
    path(LAYERS, layer_api.Layers.as_view()),
    path(f"{LAYERS}<slug:layer>/", layer_api.LayerDetail.as_view()),
    path(f"{LAYERS}<slug:layer>/send-back/", layer_api.LayerSendBack.as_view()),
    path(f"{LAYERS}<slug:layer>/labels/", layer_api.Labels.as_view()),
    path(LABEL, layer_api.LabelDetail.as_view()),
    path(f"{LABEL}merge/", layer_api.LabelMerge.as_view()),
    path(f"{LABEL}absent/", layer_api.LabelAbsent.as_view()),
    path("api/projects/<int:project_id>/unreviewed/", layer_api.Unreviewed.as_view()),
    path("api/projects/<int:project_id>/protocols/", project_api.Protocols.as_view()),
    path("api/projects/<int:project_id>/deletions/", deletion_api.Deletions.as_view()),
    path("api/projects/<int:project_id>/deletions/preview/", deletion_api.DeletionPreview.as_view()),
]
