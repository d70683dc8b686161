from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.api import validated
from annotator.jobs.queueing import send
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.projects.serializers import ProjectSerializer
from annotator.reports.study.planning import record_study


class NewStudySerializer(serializers.Serializer):
    iterations = serializers.IntegerField(min_value=1, max_value=20, default=5)
    seconds = serializers.IntegerField(min_value=1, max_value=3600, required=False, help_text="For each iteration.")


class Studies(APIView):
    @extend_schema(request=NewStudySerializer, responses={202: ProjectSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Start a simulated study from this project's finished masks. The answer is the study's own project."""
        source = project_for(request, project_id, Role.LEAD)
        job = record_study(source, by=user_of(request), **validated(NewStudySerializer, request.data))
        send(job)
        return Response(ProjectSerializer(job.project).data, status=status.HTTP_202_ACCEPTED)
