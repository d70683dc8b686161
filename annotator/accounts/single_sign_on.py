"""Logging in through an OpenID Connect provider."""

import logging
import re
from typing import Any
from urllib.parse import urlsplit

import jwt
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.exceptions import SuspiciousOperation
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from mozilla_django_oidc.auth import OIDCAuthenticationBackend
from requests import RequestException

from annotator.accounts.logins import record_refusal
from annotator.accounts.models import INVITED, User
from annotator.accounts.oauth import request_tokens
from annotator.audit.models import Action
from annotator.audit.recording import audit
from annotator.naming import unused_name

logger = logging.getLogger(__name__)

CLOCK_SKEW_SECONDS = 60


class Backend(OIDCAuthenticationBackend):
    """Knows people by the issuer and its permanent `sub`, since names and addresses change hands."""

    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> User | None:
        try:
            user = super().authenticate(request, **credentials)
        except (RequestException, jwt.PyJWTError, SuspiciousOperation) as error:
            logger.warning("The OpenID Connect login failed: %s", error)
            return None
        if request and user and not user.is_active:
            record_refusal(request, user)
            return None
        return user

    def get_token(self, payload: dict[str, str]) -> dict[str, Any]:
        client_id, secret = payload.pop("client_id"), payload.pop("client_secret")
        return request_tokens(self.OIDC_OP_TOKEN_ENDPOINT, client_id, secret, payload, settings.OIDC_TIMEOUT)

    def get_payload_data(self, token: str, key: jwt.PyJWK) -> dict[str, Any]:
        """The library's checks neither whom a token is for nor whom it is from."""
        claims = jwt.decode(
            token,
            key,
            algorithms=[self.OIDC_RP_SIGN_ALGO],
            audience=self.OIDC_RP_CLIENT_ID,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["iss", "sub"]},
        )
        if claims.get("azp", self.OIDC_RP_CLIENT_ID) != self.OIDC_RP_CLIENT_ID:
            raise jwt.InvalidAudienceError("The token was issued to another client.")
        if not self.is_our_issuer(str(claims["iss"])):
            raise jwt.InvalidIssuerError(f"The token's issuer, {claims['iss']!r}, is not CONTOURLOOP_OIDC_ISSUER.")
        return claims

    def is_our_issuer(self, issuer: str) -> bool:
        """Unless it is named, the issuer must be on the host that shows the login page or holds the keys."""
        if named := self.get_settings("OIDC_OP_ISSUER"):
            return issuer == named
        addresses = (self.get_settings("OIDC_OP_AUTHORIZATION_ENDPOINT"), self.OIDC_OP_JWKS_ENDPOINT)
        return urlsplit(issuer)[:2] in [urlsplit(address)[:2] for address in addresses]

    def get_userinfo(self, access_token: str, id_token: str, payload: dict[str, Any]) -> dict[str, Any]:
        claims = super().get_userinfo(access_token, id_token, payload)
        if claims.get("sub") != payload["sub"]:
            raise SuspiciousOperation("The provider described another person than its token names.")
        return claims | {"iss": payload["iss"]}

    def verify_claims(self, claims: dict[str, Any]) -> bool:
        return bool(claims["sub"])

    def filter_users_by_claims(self, claims: dict[str, Any]) -> QuerySet[User]:
        """An account from before issuers were recorded has its provider's token address until its next login."""
        same_subject = User.objects.filter(oidc_subject=claims["sub"])
        same_subject.filter(oidc_issuer=self.OIDC_OP_TOKEN_ENDPOINT).update(oidc_issuer=claims["iss"])
        return same_subject.filter(oidc_issuer=claims["iss"])

    @transaction.atomic
    def create_user(self, claims: dict[str, Any]) -> User | None:
        """Being known to the provider is not enough: a newcomer must have come by an invitation."""
        if not self.request.session.pop(INVITED, False):
            if other := User.objects.filter(oidc_subject=claims["sub"]).first():
                raise SuspiciousOperation(
                    f"The sub is known from the issuer {other.oidc_issuer!r}, not {claims['iss']!r}. "
                    "If both are one provider, run `contourloop rename-issuer OLD NEW`."
                )
            return None
        stem = re.sub(r"[^\w.@+-]", "-", claims.get("preferred_username") or claims.get("email") or "reader")[:140]
        user = User.objects.create(
            username=unused_name(stem, User.objects.all(), "username"),
            oidc_issuer=claims["iss"],
            oidc_subject=claims["sub"],
            password=make_password(None),
        )
        audit(Action.CHANGED, "Created their account, through their organisation's login", by=user)
        return user

    def get_user(self, user_id: int) -> User | None:
        """The library's would keep a deactivated user's session alive."""
        return User.objects.filter(pk=user_id, is_active=True).first()
