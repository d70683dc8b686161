from typing import Any

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotator.accounts.access import user_of
from annotator.administration.layer_listing import meaning_title
from annotator.projects.access import project_for
from annotator.projects.models import Project, Role
from annotator.projects.pages import render_project_page
from annotator.projects.serializers import ProjectLayerSerializer
from annotator.projects.services import PALETTE
from annotator.scans.models import Scan
from imaging.layers import PRESET_TITLES, PRESETS
from imaging.meanings import MEANINGS
from imaging.recipes import GENERAL, RECIPES

# What the editors of layers and labels offer.
CHOICES: dict[str, Any] = {
    "meanings": {role: meaning_title(role) for role in MEANINGS},
    "recipes": {name: recipe.description for name, recipe in RECIPES.items()},
    "general": GENERAL.name,
    "palette": PALETTE,
}


def projects(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    visible = Project.objects.visible_to(user).annotate(
        scan_count=Count("scans", filter=~Q(scans__status=Scan.Status.EXCLUDED)),
        finished_count=Count("scans", filter=Q(scans__status=Scan.Status.FINISHED)),
    )
    found = list(visible.order_by("name"))
    context = {
        "projects": [project for project in found if not project.archived],
        "archived": [project for project in found if project.archived],
        "joined": set(user.memberships.values_list("project", flat=True)),
        "has_demo": any(project.synthetic for project in found),
        "presets": {name: ProjectLayerSerializer(layers, many=True).data for name, layers in PRESETS.items()},
        "preset_titles": PRESET_TITLES,
        "choices": CHOICES,
    }
    return render(request, "projects/list.html", context)


def settings(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id, Role.LEAD)
    context = {
        "choices": CHOICES,
        "scan_count": project.scans.count(),
        "studies": project.studies.values_list("project__name", flat=True),
        "is_member": project.memberships.filter(user=user_of(request)).exists(),
    }
    return render_project_page(request, project, "projects/settings.html", **context)
