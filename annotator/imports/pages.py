import re

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from annotator.accounts.access import require_administrator
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.imports.links import link_rows
from annotator.projects.access import project_for
from annotator.projects.pages import render_project_page

ROWS_ON_A_PAGE = 100


@never_cache
def link_table(request: HttpRequest, project_id: int) -> HttpResponse:
    """The search is posted, because a name in an address would end up in logs and in the browser's history."""
    project = project_for(request, project_id)
    require_administrator(request)
    audit(Action.VIEWED, "Opened the link table", project=project)
    wanted = request.POST.get("search", "").strip()
    both = ((row, _readable(row)) for row in link_rows(project))
    rows = [shown for row, shown in both if wanted.casefold() in " ".join([*row.values(), *shown.values()]).casefold()]
    page = Paginator(rows, ROWS_ON_A_PAGE).get_page(request.POST.get("page"))
    return render_project_page(request, project, "imports/links.html", page=page, search=wanted)


def _readable(row: dict[str, str]) -> dict[str, str]:
    """DICOM writes 19470929, and Family^Given^Middle with an = before the same name in another script."""
    dates = {key: re.sub(r"^(\d{4})\.?(\d\d)\.?(\d\d)$", r"\1-\2-\3", row[key]) for key in ("birth_date", "study_date")}
    scripts = (re.sub(r"\^+", ", ", name.strip("^ "), count=1) for name in row["patient_name"].split("="))
    return row | dates | {"patient_name": re.sub(r"\^+", " ", " / ".join(filter(None, scripts)))}
