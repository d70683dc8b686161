from django.urls import path

from annotator.scans import api

urlpatterns = [
    path("api/scans/<int:scan_id>/", api.ScanDetail.as_view()),
    path("api/scans/<int:scan_id>/voxels/", api.ScanVoxels.as_view()),
]
