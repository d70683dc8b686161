from io import BytesIO

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.api import validated
from annotator.iterations.choosing import activate, choose
from annotator.iterations.scheduling import record_iteration, slices_until_due, training_slices
from annotator.iterations.summary import (
    InUseSerializer,
    IterationSerializer,
    ModelVersionSerializer,
    describe_in_use,
    iterations_of,
)
from annotator.iterations.transfer import file_name, record_import, write_model
from annotator.jobs.api import JobSerializer
from annotator.jobs.queueing import send
from annotator.projects.access import project_for
from annotator.projects.models import Project, Role
from imaging.errors import InputError
from models_zoo.catalogue import DESCRIPTIONS, offered_for
from models_zoo.networks import bundle
from models_zoo.networks.settings import MAX_TRAIN_SECONDS


class IterationsSerializer(serializers.Serializer):
    training_slices = serializers.IntegerField(help_text="Confirmed slices of training patients.")
    slices_until_due = serializers.IntegerField(allow_null=True, help_text="Null if iterations start only on request.")
    in_use = InUseSerializer(many=True, help_text="What proposes each layer now.")
    iterations = IterationSerializer(many=True)


class NewIterationSerializer(serializers.Serializer):
    seconds = serializers.IntegerField(min_value=1, max_value=MAX_TRAIN_SECONDS, required=False)


class ModelChoicesSerializer(serializers.Serializer):
    chosen = serializers.DictField(child=serializers.CharField(max_length=32), help_text="A model's name, by layer.")
    offered = serializers.DictField(child=serializers.ListField(child=serializers.CharField()), read_only=True)
    descriptions = serializers.DictField(child=serializers.CharField(), read_only=True)


class ModelFileSerializer(serializers.Serializer):
    file = serializers.FileField(help_text="An exported model.")


class Iterations(APIView):
    @extend_schema(responses=IterationsSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """The finished iterations, newest first, and how near the next one is."""
        project = project_for(request, project_id)
        state = {
            "training_slices": training_slices(project),
            "slices_until_due": slices_until_due(project) if project.auto_train else None,
            "iterations": iterations_of(project).reverse(),
            "in_use": describe_in_use(project),
        }
        return Response(IterationsSerializer(state).data)

    @extend_schema(request=NewIterationSerializer, responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Start an iteration now."""
        project = project_for(request, project_id, Role.LEAD)
        job = record_iteration(project, by=user_of(request), **validated(NewIterationSerializer, request.data))
        send(job)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class Activation(APIView):
    @extend_schema(request=None, responses=ModelVersionSerializer)
    def post(self, request: Request, project_id: int, version_id: int) -> Response:
        """Put another version to use in its layer, for instance to roll back."""
        version = get_object_or_404(project_for(request, project_id, Role.LEAD).model_versions, pk=version_id)
        activate(version)
        return Response(ModelVersionSerializer(version).data)


def choices_of(project: Project) -> Response:
    offered = {layer.name: offered_for(layer) for layer in project.layers}
    return Response({"chosen": project.model_names, "offered": offered, "descriptions": DESCRIPTIONS})


@extend_schema(request=ModelChoicesSerializer, responses=ModelChoicesSerializer)
class Choices(APIView):
    def get(self, request: Request, project_id: int) -> Response:
        """The model chosen for each layer, and those on offer."""
        return choices_of(project_for(request, project_id))

    def put(self, request: Request, project_id: int) -> Response:
        """Choose the models of some layers."""
        project = project_for(request, project_id, Role.LEAD)
        return choices_of(choose(project, validated(ModelChoicesSerializer, request.data)["chosen"]))


class ModelExport(APIView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, project_id: int, version_id: int) -> FileResponse:
        """A version's safetensors file and its description."""
        version = get_object_or_404(project_for(request, project_id, Role.LEAD).model_versions, pk=version_id)
        write_model(version, file := BytesIO())
        file.seek(0)
        return FileResponse(file, as_attachment=True, filename=file_name(version))


class ModelImport(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=ModelFileSerializer, responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Take in an exported model, as an iteration."""
        project = project_for(request, project_id, Role.LEAD)
        if int(request.META.get("CONTENT_LENGTH") or 0) > bundle.MAX_BYTES:
            raise InputError(bundle.TOO_LARGE)
        job = record_import(project, validated(ModelFileSerializer, request.data)["file"], user_of(request))
        send(job)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)
