from django.urls import path

from annotator.guidance.api import findings, learning, regions
from annotator.guidance.pages import region_queue

PROJECT, READING = "api/projects/<int:project_id>", "api/readings/<int:reading_id>"

urlpatterns = [
    path("projects/<int:project_id>/regions/", region_queue),
    path(f"{PROJECT}/learning/", learning.Learning.as_view()),
    path(f"{PROJECT}/learning/accept/", learning.Acceptance.as_view()),
    path(f"{PROJECT}/learning/another-round/", learning.AnotherRound.as_view()),
    path(f"{PROJECT}/learning/networks/<slug:name>/", learning.NetworkFile.as_view()),
    path(f"{PROJECT}/regions/", regions.Queue.as_view()),
    path(f"{PROJECT}/regions/next/", regions.NextInQueue.as_view()),
    path(f"{READING}/regions/", regions.ScanRegions.as_view()),
    path(f"{READING}/regions/<int:region_id>/similar/", regions.SimilarRegions.as_view()),
    path(f"{READING}/uncertainty/<int:index>/", regions.HeatMap.as_view()),
    path(f"{READING}/findings/", findings.Findings.as_view()),
    path(f"{READING}/findings/<int:finding_id>/", findings.OneFinding.as_view()),
]
