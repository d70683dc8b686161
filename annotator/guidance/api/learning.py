from typing import Any

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.api import validated
from annotator.guidance.deciding import accept_model, ask_for_another_round, change_policy
from annotator.guidance.models import Policy
from annotator.guidance.serializers import LearningSerializer, PolicySerializer
from annotator.guidance.sources import newest_engine
from annotator.guidance.status import progress_to_target, ranking_status
from annotator.projects.access import project_for
from annotator.projects.models import Project, Role


def networks_of(project: Project) -> list[dict[str, Any]]:
    engines = list(project.engines.values_list("iteration", "networks"))
    return [
        {
            "name": name,
            "nodes": newest["nodes"],
            "bics": [
                {
                    "iteration": iteration,
                    "rows": each["rows"],
                    "start": bics[0],
                    "learned": bics[-1],
                    "changes": len(bics) - 1,
                }
                for iteration, networks in engines
                if (each := networks.get(name)) and (bics := each["bics"])
            ],
        }
        for name, newest in (engines[-1][1] if engines else {}).items()
    ]


def learning_of(project: Project) -> Response:
    state = {
        "policy": Policy.of(project),
        "ranking": ranking_status(project),
        "target": progress_to_target(project),
        "networks": networks_of(project),
    }
    return Response(LearningSerializer(state).data)


class Learning(APIView):
    @extend_schema(responses=LearningSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """How the project chooses what to correct, how near it is to its target, and the networks it has learned."""
        return learning_of(project_for(request, project_id))

    @extend_schema(request=PolicySerializer, responses=LearningSerializer)
    def patch(self, request: Request, project_id: int) -> Response:
        """Change the selector, the target Dice, or whether machine labels are trained on."""
        project = project_for(request, project_id, Role.LEAD)
        change_policy(project, **validated(PolicySerializer, request.data))
        return learning_of(project)


@extend_schema(request=None, responses=LearningSerializer)
class Acceptance(APIView):
    def post(self, request: Request, project_id: int) -> Response:
        """Accept the lesion model in use. Iterations no longer start by themselves."""
        project = project_for(request, project_id, Role.LEAD)
        accept_model(project, user_of(request))
        return learning_of(project)


@extend_schema(request=None, responses=LearningSerializer)
class AnotherRound(APIView):
    def post(self, request: Request, project_id: int) -> Response:
        """Start an iteration, and take back any acceptance."""
        project = project_for(request, project_id, Role.LEAD)
        ask_for_another_round(project, user_of(request))
        return learning_of(project)


class NetworkFile(APIView):
    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    def get(self, request: Request, project_id: int, name: str) -> HttpResponse:
        """The network `errors` or `findings` with its tables, in the Bayesian Interchange Format."""
        learned = newest_engine(project_for(request, project_id))
        if learned is None or name not in learned.networks:
            raise Http404
        headers = {"Content-Disposition": content_disposition_header(True, f"{name}.bif")}
        return HttpResponse(learned.networks[name]["bif"], content_type="text/plain", headers=headers)
