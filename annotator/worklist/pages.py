from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from annotator.accounts.access import user_of
from annotator.accounts.models import User
from annotator.projects.access import project_for
from annotator.projects.pages import render_project_page
from annotator.scans.models import Split
from annotator.worklist.listing import is_blinded


def worklist(request: HttpRequest, project_id: int) -> HttpResponse:
    project = project_for(request, project_id)
    team = User.objects.filter(Q(pk__in=project.memberships.values("user")) | Q(pk=request.user.pk or 0))
    team = team.order_by("username")
    others = [] if is_blinded(project, user_of(request)) else team.exclude(pk=request.user.pk or 0)
    return render_project_page(
        request, project, "worklist/list.html", team=team.filter(is_active=True), others=others, splits=Split.choices
    )
