from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from annotator.accounts.models import User
from annotator.projects.access import project_for
from annotator.projects.pages import render_project_page
from annotator.scans.models import Split


def worklist(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id)
    team = User.objects.filter(Q(pk__in=project.memberships.values("user")) | Q(pk=request.user.pk or 0))
    team = team.order_by("username")
    return render_project_page(request, project, "worklist/list.html", team=team, splits=Split.choices)
