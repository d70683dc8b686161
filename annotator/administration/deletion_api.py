from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.administration.deleting import delete_patients, effects_of_deleting
from annotator.api import validated
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.projects.services import lock_project
from annotator.worklist.listing import patients_of
from annotator.worklist.serializers import (
    DeletionSerializer,
    SelectionSerializer,
)


@extend_schema(request=SelectionSerializer, responses=DeletionSerializer)
class DeletionPreview(APIView):
    def post(self, request: Request, project_id: int) -> Response:
        """What deleting the patients of these scans would do."""
        project = project_for(request, project_id, Role.LEAD)
        scan_ids = validated(SelectionSerializer, request.data)["scans"]
        return Response(effects_of_deleting(patients_of(project, scan_ids)))


@extend_schema(request=SelectionSerializer, responses=DeletionSerializer)
class Deletions(APIView):
    def post(self, request: Request, project_id: int) -> Response:
        """Delete the patients of these scans for good, and name the models that were trained on them."""
        project = project_for(request, project_id, Role.LEAD)
        scan_ids = validated(SelectionSerializer, request.data)["scans"]
        with transaction.atomic():
            patients = patients_of(lock_project(project), scan_ids)
            effects = effects_of_deleting(patients)
            delete_patients(project, patients)
        return Response(effects)
