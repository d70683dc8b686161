from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.api import validated
from annotator.jobs.api import JobSerializer
from annotator.jobs.kinds import COMPARE
from annotator.jobs.models import Job
from annotator.jobs.queueing import send
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.reports.comparison.ordering import record_comparison
from models_zoo.catalogue import DESCRIPTIONS
from models_zoo.networks.settings import MAX_TRAIN_SECONDS

SHOWN = 5


class NewComparisonSerializer(serializers.Serializer):
    layer = serializers.CharField(max_length=32)
    models = serializers.ListField(
        child=serializers.ChoiceField(list(DESCRIPTIONS)),
        allow_empty=False,
        max_length=len(DESCRIPTIONS),
        error_messages={"empty": "Choose at least one model."},
    )
    seconds = serializers.IntegerField(min_value=1, max_value=MAX_TRAIN_SECONDS, help_text="A model, on each site.")


class ComparedModelSerializer(serializers.Serializer):
    model = serializers.CharField()
    parameters = serializers.FloatField(allow_null=True)
    steps = serializers.FloatField(allow_null=True)
    seconds = serializers.FloatField(allow_null=True)
    seen_dice = serializers.FloatField(allow_null=True)
    unseen_dice = serializers.FloatField(allow_null=True)
    seen_label_dice = serializers.DictField(child=serializers.FloatField(), default=dict)
    unseen_label_dice = serializers.DictField(child=serializers.FloatField(), default=dict)


class ComparisonSerializer(serializers.Serializer):
    finished_at = serializers.DateTimeField()
    note = serializers.CharField(source="result.note")
    rows = ComparedModelSerializer(source="result.rows", many=True)


class Comparisons(APIView):
    @extend_schema(responses=ComparisonSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """The last five comparisons of models, newest first."""
        jobs = Job.objects.filter(project=project_for(request, project_id, Role.LEAD), state=Job.State.DONE)
        return Response(ComparisonSerializer(jobs.of_kind(COMPARE)[:SHOWN], many=True).data)

    @extend_schema(request=NewComparisonSerializer, responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Start a comparison."""
        project = project_for(request, project_id, Role.LEAD)
        job = record_comparison(project, by=user_of(request), **validated(NewComparisonSerializer, request.data))
        send(job)
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)
