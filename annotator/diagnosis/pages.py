from dataclasses import asdict

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from active_learning.diagnosis import choices
from active_learning.diagnosis.classes import PRESETS
from annotator.accounts.access import user_of
from annotator.annotation.access import reading_for
from annotator.diagnosis.ordering import suggestion_shown_to
from annotator.diagnosis.scan_table import FIGURES
from annotator.diagnosis.stamps import current_burden
from annotator.projects.access import project_for
from annotator.projects.models import Project, Role
from annotator.projects.pages import render_project_page
from annotator.reports.pages import REPORT_POLICY
from imaging.burden.severity import LOBES
from models_zoo.classical.methods import CHEST_RECIPES


def diagnosis(request: HttpRequest, project_id: int) -> HttpResponse:
    project, user = project_for(request, project_id, Role.LEAD), user_of(request)
    others = Project.objects.exclude(pk=project_id)
    context = {
        "presets": {name: [asdict(each) for each in classes] for name, classes in PRESETS.items()},
        "is_of_chest": any(layer.recipe in CHEST_RECIPES for layer in project.layers),
        "feature_groups": {"Pretrained networks": choices.NETWORKS, "Texture": choices.TEXTURES},
        "learners": choices.FEATURE_LEARNERS,
        "cnns": choices.CNNS,
        "defaults": [choices.ClassifierRecipe.parse(text).features for text in choices.DEFAULTS],
        "others": others if user.is_superuser else others.filter(memberships__user=user, memberships__role=Role.LEAD),
    }
    return render_project_page(request, project, "diagnosis/diagnosis.html", **context)


def scan_report(request: HttpRequest, reading_id: int) -> HttpResponse:
    """One page to print, with no more of the suggestion than the user has been shown."""
    reading, user = reading_for(request, reading_id), user_of(request)
    scan, burden = reading.scan, current_burden(reading)
    suggestion, severity = suggestion_shown_to(user, scan), scan.severities.filter(reader=user).first()
    figures = burden.figures if burden else None
    computed = figures["lobe_scores"] if figures else None
    context = {
        "project": scan.project,
        "scan": scan,
        "reading": reading,
        "made_at": timezone.now(),
        "call": scan.calls.filter(reader=user).first(),
        "suggestion": suggestion,
        "shares": suggestion and zip(suggestion.classifier.classes, suggestion.probabilities, strict=True),
        "burden": burden,
        "figures": figures and [(title, figures[name]) for name, title in FIGURES.items()],
        "lobe_names": LOBES,
        "severities": [
            *([("By the reader", severity.lobes, severity.total)] if severity else []),
            *([("From the lobe masks", computed, sum(computed))] if computed else []),
        ],
    }
    response = render(request, "diagnosis/scan_report.html", context)
    response["Content-Security-Policy"] = REPORT_POLICY
    return response
