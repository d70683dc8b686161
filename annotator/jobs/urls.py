from django.urls import path

from annotator.jobs import api
from annotator.projects.pages import plain_project_page

urlpatterns = [
    path("projects/<int:project_id>/jobs/", plain_project_page, {"template": "jobs/list.html"}, name="jobs"),
    path("api/projects/<int:project_id>/jobs/", api.Jobs.as_view()),
    path("api/jobs/<int:job_id>/", api.JobDetail.as_view()),
    path("api/jobs/<int:job_id>/cancel/", api.JobCancel.as_view()),
    path("api/jobs/<int:job_id>/retry/", api.JobRetry.as_view()),
]
