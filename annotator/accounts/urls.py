from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from annotator.accounts import api, pages

urlpatterns = [
    path("login/", pages.LogIn.as_view(), name="login"),
    # Sent to log in first, someone whose session has ended would then come back here by GET.
    path("logout/", login_not_required(LogoutView.as_view()), name="logout"),
    path("welcome/<str:token>/", pages.first_account, name="first-account"),
    path("reset/<slug:uidb64>/<slug:token>/", pages.ResetPassword.as_view(), name="reset-password"),
    path("account/", pages.Account.as_view(), name="account"),
    path("people/", pages.people, name="people"),
    path("api/tokens/", api.Tokens.as_view()),
    path("api/tokens/<slug:start>/", api.Token.as_view()),
    path("api/accounts/", api.Accounts.as_view()),
    path("api/accounts/<int:user_id>/", api.Account.as_view()),
    path("api/accounts/<int:user_id>/password-reset/", api.PasswordReset.as_view()),
]

if settings.OIDC_RP_CLIENT_ID:
    from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView

    urlpatterns += [
        path("oidc/login/", login_not_required(OIDCAuthenticationRequestView.as_view()), name="oidc-login"),
        path(
            "oidc/callback/",
            login_not_required(OIDCAuthenticationCallbackView.as_view()),
            name="oidc_authentication_callback",
        ),
    ]
