from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.api import user_of, validated
from annotator.iterations.scheduling import record_iteration, slices_until_due, training_slices
from annotator.iterations.summary import IterationSerializer, ModelVersionSerializer
from annotator.iterations.versions import activate
from annotator.jobs.api import JobSerializer
from annotator.jobs.queueing import send
from annotator.projects.access import project_for
from annotator.projects.models import MAX_TRAIN_SECONDS, Role


class IterationsSerializer(serializers.Serializer):
    training_slices = serializers.IntegerField(help_text="Confirmed slices of training patients.")
    slices_until_due = serializers.IntegerField(allow_null=True, help_text="Null if iterations start only on request.")
    iterations = IterationSerializer(many=True)


class NewIterationSerializer(serializers.Serializer):
    seconds = serializers.IntegerField(min_value=1, max_value=MAX_TRAIN_SECONDS, required=False)


class Iterations(APIView):
    @extend_schema(responses=IterationsSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """The finished iterations, newest first, and how near the next one is."""
        project = project_for(request, project_id)
        state = {
            "training_slices": training_slices(project),
            "slices_until_due": slices_until_due(project) if project.auto_train else None,
            "iterations": project.iterations.reverse().prefetch_related("versions__scores"),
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
