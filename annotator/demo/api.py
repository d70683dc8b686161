from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.demo.services import record_demo
from annotator.jobs.queueing import send
from annotator.projects.serializers import ProjectSerializer


class Demo(APIView):
    @extend_schema(request=None, responses={201: ProjectSerializer})
    def post(self, request: Request) -> Response:
        """Create a project of synthetic phantoms, with the caller as its lead."""
        job = record_demo(user_of(request))
        send(job)
        return Response(ProjectSerializer(job.project).data, status=status.HTTP_201_CREATED)
