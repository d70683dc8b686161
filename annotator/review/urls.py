from django.urls import path

from annotator.projects.models import Role
from annotator.projects.pages import plain_project_page
from annotator.review import api

urlpatterns = [
    path(
        "projects/<int:project_id>/review/",
        plain_project_page,
        {"template": "review/queue.html", "role": Role.REVIEWER},
    ),
    path("api/projects/<int:project_id>/review/", api.Queue.as_view()),
    path("api/projects/<int:project_id>/agreement/", api.ProjectAgreement.as_view()),
    path("api/scans/<int:scan_id>/agreement/", api.ScanAgreement.as_view()),
    path("api/scans/<int:scan_id>/consensus/", api.Consensus.as_view()),
    path("api/readings/<int:reading_id>/review/", api.Review.as_view()),
    path("api/readings/<int:reading_id>/approve/", api.Approval.as_view()),
    path("api/readings/<int:reading_id>/return/", api.Return.as_view()),
    path("api/readings/<int:reading_id>/comments/", api.Comments.as_view()),
    path("api/readings/<int:reading_id>/comments/<int:comment_id>/", api.CommentDetail.as_view()),
]
