from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from annotator.accounts import pages

urlpatterns = [
    path("login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("welcome/<str:token>/", pages.first_account, name="first-account"),
]
