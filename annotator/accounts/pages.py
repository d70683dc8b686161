from typing import Any

from django.conf import settings
from django.contrib.auth import login, views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy

from annotator.accounts.access import require_administrator
from annotator.accounts.first_account import is_first_account_path
from annotator.accounts.models import User
from annotator.accounts.passwords import ResetTokens, start_afresh
from annotator.audit.models import Action
from annotator.audit.recording import audit


class SignUpForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]

    def save(self, commit: bool = True) -> User:
        user = super().save(commit)
        which = "the first account, as an administrator" if user.is_superuser else "their account"
        audit(Action.CHANGED, f"Created {which}", by=user)
        return user


def log_in_with_password(request: HttpRequest, user: User) -> None:
    login(request, user, backend=settings.PASSWORD_BACKEND)


@login_not_required
@transaction.atomic
def first_account(request: HttpRequest, token: str) -> HttpResponse:
    if not is_first_account_path(request.path):
        raise Http404
    form = SignUpForm(request.POST or None, instance=User(is_superuser=True))
    if form.is_valid():
        log_in_with_password(request, form.save())
        return redirect("projects")
    return render(request, "accounts/first_account.html", {"form": form})


class LogIn(views.LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(single_sign_on=bool(settings.OIDC_RP_CLIENT_ID), **context)


class Account(views.PasswordChangeView):
    template_name = "accounts/account.html"
    success_url = "/account/?changed=1"

    @transaction.atomic
    def form_valid(self, form: Any) -> HttpResponse:
        audit(Action.CHANGED, "Changed their password")
        return super().form_valid(form)


class ResetPassword(views.PasswordResetConfirmView):
    template_name = "accounts/reset_password.html"
    success_url = reverse_lazy("projects")
    post_reset_login = True
    post_reset_login_backend = settings.PASSWORD_BACKEND
    token_generator = ResetTokens()

    def get_user(self, uidb64: str) -> User | None:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None

    @transaction.atomic
    def form_valid(self, form: Any) -> HttpResponse:
        audit(Action.CHANGED, "Set a new password with a reset link", by=form.user)
        response = super().form_valid(form)
        start_afresh(form.user)
        return response


def people(request: HttpRequest) -> HttpResponse:
    require_administrator(request)
    return render(request, "accounts/people.html")
