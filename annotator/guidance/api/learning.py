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
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.guidance.api.layers import layer_of, takes_layer
from annotator.guidance.deciding import accept_model, ask_for_another_round, change_policy
from annotator.guidance.models import Policy, Target
from annotator.guidance.serializers import LearningSerializer, PolicySerializer
from annotator.guidance.sources import engines_of
from annotator.guidance.status import progress_to_target, ranking_status
from annotator.projects.access import project_for
from annotator.projects.models import Project, Role
from imaging.layers import Layer, main_layers


def networks_of(layer: Layer) -> list[dict[str, Any]]:
    engines = list(engines_of(layer).values_list("iteration", "networks"))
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


def learning_of(project: Project, layer: Layer) -> Response:
    policy = Policy.of(project)
    state = {
        "layer": layer.name,
        "layers": [each.name for each in main_layers(project.layers)],
        "policy": vars(policy) | {"target_dice": Target.of(layer).dice},
        "ranking": ranking_status(project, layer),
        "target": progress_to_target(project, layer),
        "networks": networks_of(layer),
    }
    return Response(LearningSerializer(state).data)


@takes_layer
class Learning(APIView):
    @extend_schema(responses=LearningSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """How the project chooses what to correct, how near a layer is to its target, and the layer's networks."""
        project = project_for(request, project_id)
        return learning_of(project, layer_of(request, project))

    @extend_schema(request=PolicySerializer, responses=LearningSerializer)
    def patch(self, request: Request, project_id: int) -> Response:
        """Change the selector, or a layer's target Dice."""
        project = project_for(request, project_id, Role.LEAD)
        layer = layer_of(request, project)
        change_policy(project, layer, **validated(PolicySerializer, request.data))
        return learning_of(project, layer)


@extend_schema(request=None, responses=LearningSerializer)
@takes_layer
class Acceptance(APIView):
    def post(self, request: Request, project_id: int) -> Response:
        """Accept a layer's model. Once every main layer's is accepted, iterations no longer start by themselves."""
        project = project_for(request, project_id, Role.LEAD)
        layer = layer_of(request, project)
        accept_model(project, layer, user_of(request))
        return learning_of(project, layer)


@extend_schema(request=None, responses=LearningSerializer)
@takes_layer
class AnotherRound(APIView):
    def post(self, request: Request, project_id: int) -> Response:
        """Start an iteration, and take back the layer's acceptance."""
        project = project_for(request, project_id, Role.LEAD)
        layer = layer_of(request, project)
        ask_for_another_round(project, layer, user_of(request))
        return learning_of(project, layer)


@takes_layer
class NetworkFile(APIView):
    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    def get(self, request: Request, project_id: int, name: str) -> HttpResponse:
        """The network `errors` or `findings` with its tables, in the Bayesian Interchange Format."""
        project = project_for(request, project_id)
        layer = layer_of(request, project)
        learned = engines_of(layer).last()
        if learned is None or name not in learned.networks:
            raise Http404
        audit(Action.EXPORTED, f"Downloaded the {name} network of {layer.name}", project=project)
        headers = {"Content-Disposition": content_disposition_header(True, f"{name}.bif")}
        return HttpResponse(learned.networks[name]["bif"], content_type="text/plain", headers=headers)
