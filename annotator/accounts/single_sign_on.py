"""Logging in through an OpenID Connect provider."""

import logging
import re
from typing import Any

from django.contrib.auth.hashers import make_password
from django.db.models import QuerySet
from django.http import HttpRequest
from jwt import PyJWTError
from mozilla_django_oidc.auth import OIDCAuthenticationBackend
from requests import RequestException

from annotator.accounts.models import INVITED, User
from annotator.naming import unused_name

logger = logging.getLogger(__name__)


class Backend(OIDCAuthenticationBackend):
    """Knows people by the provider's permanent `sub`, since names and addresses change hands."""

    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> User | None:
        try:
            return super().authenticate(request, **credentials)
        except (RequestException, PyJWTError) as error:
            logger.warning("The OpenID Connect login failed: %s", error)
            return None

    def verify_claims(self, claims: dict[str, Any]) -> bool:
        return bool(claims.get("sub"))

    def filter_users_by_claims(self, claims: dict[str, Any]) -> QuerySet[User]:
        return User.objects.filter(oidc_subject=claims["sub"])

    def create_user(self, claims: dict[str, Any]) -> User | None:
        """Being known to the provider is not enough: a newcomer must have come by an invitation."""
        if not self.request.session.pop(INVITED, False):
            return None
        stem = re.sub(r"[^\w.@+-]", "-", claims.get("preferred_username") or claims.get("email") or "reader")[:140]
        name = unused_name(stem, User.objects.all(), "username")
        return User.objects.create(username=name, oidc_subject=claims["sub"], password=make_password(None))

    def get_user(self, user_id: int) -> User | None:
        """The library's would keep a deactivated user's session alive."""
        return User.objects.filter(pk=user_id, is_active=True).first()
