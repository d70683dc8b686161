from functools import cached_property

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.jobs.delays import doing_or_awaiting, running_by_queue
from annotator.jobs.models import Job
from annotator.jobs.queueing import cancel_on_request, retry
from annotator.projects.access import project_for, require_role
from annotator.projects.models import Role


class JobSummarySerializer(serializers.ModelSerializer):
    message = serializers.SerializerMethodField(help_text="What it is doing or waiting for, or why it failed.")

    class Meta:
        model = Job
        fields = ["id", "title", "state", "progress", "message", "cancel_requested", "created_at", "finished_at"]

    @cached_property
    def running(self) -> dict[str, Job]:
        return running_by_queue()

    def get_message(self, job: Job) -> str:
        return doing_or_awaiting(job, self.running)


class JobSerializer(JobSummarySerializer):
    class Meta(JobSummarySerializer.Meta):
        fields = [*JobSummarySerializer.Meta.fields, "result"]


def job_for(request: Request, job_id: int) -> Job:
    """A job's result and controls are for the project's leads, and for the member who asked for it."""
    job = get_object_or_404(Job.objects.select_related("project"), pk=job_id)
    require_role(request, job.project, Role.READER if job.requested_by_id == request.user.pk else Role.LEAD)
    return job


@extend_schema(parameters=[OpenApiParameter("unfinished", bool, description="Only queued and running jobs.")])
class Jobs(ListAPIView):
    """The project's jobs, newest first."""

    serializer_class = JobSummarySerializer
    queryset = Job.objects.none()

    def get_queryset(self) -> QuerySet[Job]:
        jobs = Job.objects.filter(project=project_for(self.request, self.kwargs["project_id"]))
        jobs = jobs.unfinished() if self.request.query_params.get("unfinished") == "true" else jobs
        return jobs.defer("arguments", "result")


@extend_schema(responses=JobSerializer)
class JobDetail(APIView):
    def get(self, request: Request, job_id: int) -> Response:
        return Response(JobSerializer(job_for(request, job_id)).data)


@extend_schema(request=None, responses=JobSerializer)
class JobCancel(APIView):
    def post(self, request: Request, job_id: int) -> Response:
        cancel_on_request(job_for(request, job_id))
        return Response(JobSerializer(Job.objects.get(pk=job_id)).data)


@extend_schema(request=None, responses=JobSerializer)
class JobRetry(APIView):
    def post(self, request: Request, job_id: int) -> Response:
        retry(job_for(request, job_id))
        return Response(JobSerializer(Job.objects.get(pk=job_id)).data)
