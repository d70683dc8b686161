from collections import Counter

from django.http import StreamingHttpResponse
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from active_learning.diagnosis.classes import ScanClass
from annotator.accounts.access import user_of
from annotator.annotation.access import reading_for
from annotator.api import validated
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.diagnosis import labelling, ordering
from annotator.diagnosis import serializers as shapes
from annotator.diagnosis.models import Classifier, classes_of
from annotator.diagnosis.scan_table import FIGURES, scan_table
from annotator.diagnosis.stamps import current_burden
from annotator.jobs.api import JobSerializer
from annotator.jobs.models import Job
from annotator.jobs.queueing import send
from annotator.projects.access import project_for, role_in
from annotator.projects.models import Role
from annotator.scans.access import scan_for
from annotator.spreadsheet import csv_response
from imaging.burden.layers import has_lung_lesions
from imaging.burden.severity import LOBES


def accepted(job: Job) -> Response:
    return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class Overview(APIView):
    @extend_schema(responses=shapes.DiagnosisOverviewSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """The project's classes and its classifier."""
        project = project_for(request, project_id, Role.LEAD)
        classes = classes_of(project)
        overview = {
            "classes": classes,
            "labelled": Counter(each.name for each in labelling.reference_classes(project, classes).values()),
            "in_table": labelling.table_names(project)[: labelling.MAX_CLASSES],
            "classifier": Classifier.objects.filter(project=project).first(),
        }
        return Response(shapes.DiagnosisOverviewSerializer(overview).data)

    @extend_schema(request=shapes.ClassListSerializer, responses=shapes.DiagnosisOverviewSerializer)
    def put(self, request: Request, project_id: int) -> Response:
        """Set the project's classes."""
        project = project_for(request, project_id, Role.LEAD)
        classes = validated(shapes.ClassListSerializer, request.data)["classes"]
        labelling.set_classes(project, [ScanClass(**each) for each in classes])
        return self.get(request, project_id)


class Training(APIView):
    @extend_schema(request=shapes.ClassifierOrderSerializer, responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Cross-validate classifiers, and put the best to use."""
        project = project_for(request, project_id, Role.LEAD)
        order = ordering.Order(**validated(shapes.ClassifierOrderSerializer, request.data))
        if order.outside is not None:
            project_for(request, order.outside, Role.LEAD)
        job = ordering.record_training(project, order, user_of(request))
        send(job)
        return accepted(job)


class ScanTable(APIView):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, project_id: int) -> StreamingHttpResponse:
        """Each scan's class, risk and burden, as far as they have been worked out."""
        project = project_for(request, project_id, Role.LEAD)
        audit(Action.EXPORTED, "Downloaded the table of scans", project=project)
        return csv_response(f"{slugify(f'{project.name} scans', allow_unicode=True)}.csv", *scan_table(project))

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Bring the table up to date."""
        return accepted(ordering.ask_for_table(project_for(request, project_id, Role.LEAD)))


class ScanDiagnosis(APIView):
    @extend_schema(responses=shapes.ScanDiagnosisSerializer)
    def get(self, request: Request, scan_id: int) -> Response:
        """The user's own call and scores, and the suggestion once they have asked for it."""
        scan, user = scan_for(request, scan_id), user_of(request)
        suggestion, severity = ordering.suggestion_shown_to(user, scan), scan.severities.filter(reader=user).first()
        no_heat_map = ordering.why_no_heat_map(scan)
        state = {
            "classes": classes_of(scan.project),
            "call": scan.calls.filter(reader=user).first(),
            "lobes": severity.lobes if severity else [None] * len(LOBES),
            "lobe_names": LOBES,
            "no_suggestion": ordering.why_no_suggestion(scan),
            "no_heat_map": no_heat_map,
            "has_lung_lesions": has_lung_lesions(scan.project.layers),
            "suggestion": suggestion,
            "heat_maps": suggestion.heat_maps.all() if suggestion and not no_heat_map else [],
        }
        is_lead = role_in(scan.project, user) == Role.LEAD
        return Response(shapes.ScanDiagnosisSerializer(state, context={"is_lead": is_lead}).data)

    @extend_schema(request=shapes.CallInputSerializer, responses=shapes.ScanDiagnosisSerializer)
    def put(self, request: Request, scan_id: int) -> Response:
        """Give the scan a class."""
        scan = scan_for(request, scan_id)
        labelling.make_call(scan, user_of(request), validated(shapes.CallInputSerializer, request.data)["name"])
        return self.get(request, scan_id)


class ScanSuggestion(APIView):
    @extend_schema(request=shapes.SuggestionOrderSerializer, responses={202: JobSerializer})
    def post(self, request: Request, scan_id: int) -> Response:
        """Ask for the suggestion, which fixes the user's first call."""
        scan = scan_for(request, scan_id)
        index = validated(shapes.SuggestionOrderSerializer, request.data).get("index")
        return accepted(ordering.ask_for_suggestion(scan, user_of(request), index))


class ScanSeverity(APIView):
    @extend_schema(request=shapes.SeveritySerializer, responses=shapes.SeveritySerializer)
    def put(self, request: Request, scan_id: int) -> Response:
        """Score the five lobes."""
        scan, scores = scan_for(request, scan_id), validated(shapes.SeveritySerializer, request.data)
        return Response({"lobes": labelling.score_severity(scan, user_of(request), dict(enumerate(scores["lobes"])))})

    @extend_schema(request=shapes.LobeScoreSerializer, responses=shapes.SeveritySerializer)
    def patch(self, request: Request, scan_id: int) -> Response:
        """Score one lobe, and leave the others as they are."""
        scan, given = scan_for(request, scan_id), validated(shapes.LobeScoreSerializer, request.data)
        return Response({"lobes": labelling.score_severity(scan, user_of(request), {given["lobe"]: given["score"]})})


class ReadingBurden(APIView):
    @extend_schema(responses=shapes.ReadingBurdenSerializer)
    def get(self, request: Request, reading_id: int) -> Response:
        """Each label's volume and, of lung lesions, involvement, density and surfaces."""
        burden = current_burden(reading_for(request, reading_id))
        return Response(shapes.ReadingBurdenSerializer({"burden": burden, "titles": FIGURES}).data)

    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, reading_id: int) -> Response:
        """Measure the reading's masks."""
        return accepted(ordering.ask_for_burden(reading_for(request, reading_id), user_of(request)))
