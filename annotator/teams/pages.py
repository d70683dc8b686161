from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotator.accounts.access import user_of
from annotator.accounts.models import INVITED
from annotator.accounts.pages import SignUpForm, log_in_with_password
from annotator.teams.invitations import accept, digest_of, open_invitations


@login_not_required
@transaction.atomic
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening the link changes nothing, so a mail scanner that follows it does not use it up."""
    invitation = open_invitations().select_for_update(of=["self"]).filter(digest=digest_of(secret)).first()
    if invitation is None:
        return render(request, "teams/expired.html", status=404)
    form = None if request.user.is_authenticated else SignUpForm(request.POST or None)
    if form and form.is_valid():
        log_in_with_password(request, form.save())
    if request.method == "POST" and request.user.is_authenticated:
        accept(invitation, user_of(request))
        return redirect("worklist", invitation.project_id)
    if single_sign_on := bool(form and settings.OIDC_RP_CLIENT_ID):
        request.session[INVITED] = True
    return render(
        request, "teams/join.html", {"invitation": invitation, "form": form, "single_sign_on": single_sign_on}
    )
