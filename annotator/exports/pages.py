from collections import Counter

from django.http import HttpRequest, HttpResponse

from annotator.exports.selection import awaiting_review, complete_counts, left_out_sentences, scan_truths
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.projects.pages import render_project_page
from imaging.meanings import MEANINGS
from imaging.writers.formats import FORMATS


def export(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id, Role.LEAD)
    scans = list(scan_truths(project))
    lacks, complete = Counter(each.lack for each in scans), complete_counts(scans)
    context = {
        "formats": FORMATS,
        "finished": lacks[""],
        "awaiting_review": awaiting_review(project),
        "left_out": left_out_sentences(lacks),
        "partly_confirmed": sum(bool(each.lack) or each.layers != each.complete_layers for each in scans),
        "layers": [
            (layer, complete[layer], [(label, MEANINGS.get(label.role)) for label in layer.labels])
            for layer in project.layers
        ],
    }
    return render_project_page(request, project, "exports/export.html", **context)
