from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.administration.deleting import delete_project
from annotator.administration.settings_changes import change_settings, set_archived
from annotator.api import validated
from annotator.audit.recording import nothing_to_audit
from annotator.projects.access import project_for
from annotator.projects.models import Project, Role
from annotator.projects.serializers import (
    NewProjectSerializer,
    ProjectLayerSerializer,
    ProjectSerializer,
    ProtocolSerializer,
    StrictSerializer,
)
from annotator.projects.services import PALETTE, create_project, revise_protocol
from imaging.layers import STRUCTURES, Layer, preset
from imaging.readers.data_sets import DataSet


class ArchiveSerializer(StrictSerializer):
    archived = serializers.BooleanField()
    summary = serializers.CharField(read_only=True)


class DataSetSerializer(StrictSerializer):
    text = serializers.CharField(help_text="The content of the dataset.json of nnU-Net or the Decathlon.")


class Projects(APIView):
    @extend_schema(
        operation_id="projects_list",
        parameters=[OpenApiParameter("archived", bool, description="The archived projects, instead of the others.")],
        responses=ProjectSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        projects = Project.objects.visible_to(user_of(request)).prefetch_related("layer_rows__labels")
        archived = request.query_params.get("archived") == "true"
        return Response(ProjectSerializer(projects.filter(archived=archived), many=True).data)

    @extend_schema(request=NewProjectSerializer, responses={201: ProjectSerializer})
    def post(self, request: Request) -> Response:
        """Create a project, with the caller as its lead."""
        body = validated(NewProjectSerializer, request.data)
        layers = [Layer.from_json(layer) for layer in body.get("layers", [])] or preset(body["preset"])
        options = {name: body[name] for name in ("hide_file_names", "assist_held_out")}
        project = create_project(body["name"], layers, lead=user_of(request), **options)
        return Response(ProjectSerializer(project).data, status=status.HTTP_201_CREATED)


class DataSetLayer(APIView):
    @extend_schema(request=DataSetSerializer, responses=ProjectLayerSerializer)
    def post(self, request: Request) -> Response:
        """The layer that a dataset.json describes, to create a project with. Nothing is stored."""
        data_set = DataSet.parse(validated(DataSetSerializer, request.data)["text"].encode())
        nothing_to_audit()
        return Response(ProjectLayerSerializer(data_set.layer(STRUCTURES, PALETTE)).data)


@extend_schema(request=ProjectSerializer, responses=ProjectSerializer)
class ProjectDetail(APIView):
    def get(self, request: Request, project_id: int) -> Response:
        return Response(ProjectSerializer(project_for(request, project_id)).data)

    def patch(self, request: Request, project_id: int) -> Response:
        """Change the name or settings. A field that cannot be changed here is refused, unless it is as GET gives it."""
        project = project_for(request, project_id, Role.LEAD)
        body = ProjectSerializer(project, data=request.data, partial=True)
        body.is_valid(raise_exception=True)
        return Response(ProjectSerializer(change_settings(project, body.validated_data)).data)

    @extend_schema(
        parameters=[OpenApiParameter("name", str, required=True, description="The project's name, to confirm.")],
        responses={204: None},
    )
    def delete(self, request: Request, project_id: int) -> Response:
        """Delete the project for good, with its scans, masks, models, exports and simulated studies."""
        project = project_for(request, project_id, Role.LEAD)
        delete_project(project, typed_name=request.query_params.get("name", ""))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Archive(APIView):
    @extend_schema(request=ArchiveSerializer, responses=ArchiveSerializer)
    def put(self, request: Request, project_id: int) -> Response:
        """Archive or unarchive the project. An archived one can be read, exported and reported on, but not changed."""
        project, body = project_for(request, project_id, Role.LEAD), validated(ArchiveSerializer, request.data)
        return Response(body | {"summary": set_archived(project, body["archived"])})


class Protocols(APIView):
    @extend_schema(responses=ProtocolSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """Every version of the labelling protocol, newest first."""
        versions = project_for(request, project_id).protocols.select_related("author")
        return Response(ProtocolSerializer(versions, many=True).data)

    @extend_schema(request=ProtocolSerializer, responses={201: ProtocolSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        project = project_for(request, project_id, Role.LEAD)
        protocol = revise_protocol(project, author=user_of(request), **validated(ProtocolSerializer, request.data))
        return Response(ProtocolSerializer(protocol).data, status=status.HTTP_201_CREATED)
