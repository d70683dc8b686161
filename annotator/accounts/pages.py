from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotator.accounts.first_account import is_first_account_path
from annotator.accounts.models import User


class SignUpForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]


@login_not_required
@transaction.atomic
def first_account(request: HttpRequest, token: str) -> HttpResponse:
    if not is_first_account_path(request.path):
        raise Http404
    form = SignUpForm(request.POST or None, instance=User(is_superuser=True))
    if form.is_valid():
        login(request, form.save())
        return redirect("projects")
    return render(request, "accounts/first_account.html", {"form": form})
