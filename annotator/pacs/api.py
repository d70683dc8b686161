"""Searches are sent by POST, so that no patient's name or UID appears in an address or an access log."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.generics import ListCreateAPIView, RetrieveUpdateDestroyAPIView
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import APIView

from annotator.accounts.access import require_administrator, user_of
from annotator.api import validated
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.jobs.api import JobSerializer
from annotator.pacs import queries, searching, serializers
from annotator.pacs.models import Server
from annotator.pacs.queueing import start_retrieval, start_sending
from annotator.pacs.servers import remove_server, save_server
from annotator.projects.access import project_for
from annotator.projects.models import Project, Role
from annotator.scans.sequence_choices import choice_for


class IsAdministrator(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        require_administrator(request)
        return True


class Servers(ListCreateAPIView):
    permission_classes = [IsAdministrator]
    serializer_class = serializers.ServerSerializer
    queryset = Server.objects.prefetch_related("projects")
    pagination_class = None

    def perform_create(self, serializer: BaseSerializer) -> None:
        serializer.instance = save_server(Server(), **serializer.validated_data)


class ServerDetail(RetrieveUpdateDestroyAPIView):
    permission_classes = [IsAdministrator]
    serializer_class = serializers.ServerSerializer
    queryset = Server.objects.all()
    lookup_url_kwarg = "server_id"
    http_method_names = ["get", "put", "delete"]

    def perform_update(self, serializer: BaseSerializer) -> None:
        serializer.instance = save_server(self.get_object(), **serializer.validated_data)

    def perform_destroy(self, instance: Server) -> None:
        remove_server(instance)


class ServerCheck(APIView):
    permission_classes = [IsAdministrator]

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, server_id: int) -> Response:
        """Try a search, and say why if it fails."""
        server = get_object_or_404(Server, pk=server_id)
        queries.studies(server, {}, limit=1)
        audit(Action.VIEWED, f"Tested the PACS {server.name}")
        return Response(status=status.HTTP_204_NO_CONTENT)


def server_for(request: Request, project_id: int, server_id: int) -> tuple[Project, Server]:
    project = project_for(request, project_id, Role.LEAD)
    return project, get_object_or_404(project.pacs_servers, pk=server_id)


class Studies(APIView):
    @extend_schema(request=serializers.SearchSerializer, responses=serializers.StudiesSerializer)
    def post(self, request: Request, project_id: int, server_id: int) -> Response:
        """Search the PACS. The answer identifies patients, and is not stored."""
        project, server = server_for(request, project_id, server_id)
        found = searching.find_studies(server, validated(serializers.SearchSerializer, request.data))
        audit(Action.VIEWED, f"Searched {server.name}; studies found: {len(found.rows)}", project=project)
        newest_first = sorted(found.rows.values(), key=lambda study: study["study_date"], reverse=True)
        return Response(serializers.StudiesSerializer({"studies": newest_first, "complete": found.complete}).data)


class Series(APIView):
    @extend_schema(request=serializers.StudyChoiceSerializer, responses=serializers.PacsSeriesSerializer(many=True))
    def post(self, request: Request, project_id: int, server_id: int) -> Response:
        project, server = server_for(request, project_id, server_id)
        study_uid = validated(serializers.StudyChoiceSerializer, request.data)["study_uid"]
        series = searching.describe_series(server, study_uid, choice_for(project))
        audit(Action.VIEWED, f"Listed a study's series in {server.name}", project=project)
        return Response(serializers.PacsSeriesSerializer(series, many=True).data)


class Retrieval(APIView):
    @extend_schema(request=serializers.RetrievalSerializer, responses={202: JobSerializer})
    def post(self, request: Request, project_id: int, server_id: int) -> Response:
        project, server = server_for(request, project_id, server_id)
        chosen = validated(serializers.RetrievalSerializer, request.data)["series"]
        series = list(dict.fromkeys((each["study_uid"], each["series_uid"], each["sequence"]) for each in chosen))
        job = start_retrieval(project, server, series, by=user_of(request))
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class Sending(APIView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, project_id: int, server_id: int) -> Response:
        """Send finished masks to their original studies. It opens the link table, so it is for administrators."""
        project, server = server_for(request, project_id, server_id)
        require_administrator(request)
        job = start_sending(project, server, by=user_of(request))
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)
