from django.urls import path

from annotator.annotation import api, pages

urlpatterns = [
    path("scans/<int:scan_id>/", pages.viewer, name="viewer"),
    path("api/scans/<int:scan_id>/readings/", api.ScanReadings.as_view()),
    path("api/scans/<int:scan_id>/exclusion/", api.ScanExclusion.as_view()),
    path("api/readings/<int:reading_id>/", api.ReadingDetail.as_view()),
    path("api/readings/<int:reading_id>/copy/", api.ReadingCopy.as_view()),
    path("api/readings/<int:reading_id>/marks/", api.ReadingMarks.as_view()),
    path("api/readings/<int:reading_id>/runs/", api.ReadingRuns.as_view()),
    path("api/readings/<int:reading_id>/revisions/", api.ReadingRevisions.as_view()),
    path("api/readings/<int:reading_id>/seen/", api.ReadingSeen.as_view()),
    path("api/readings/<int:reading_id>/finish/", api.ReadingFinish.as_view()),
    path("api/readings/<int:reading_id>/reopen/", api.ReadingReopen.as_view()),
    path("api/readings/<int:reading_id>/work/", api.ReadingWork.as_view()),
]
