"""Asking an OAuth 2 provider for tokens."""

from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import requests


def request_tokens(url: str, client_id: str, secret: str, grant: dict[str, str], timeout: float) -> dict[str, Any]:
    """The secret goes in the form and, if that is refused, in a Basic header.

    Providers fix one of the two for each client, and their discovery documents do not say which.
    """
    # A redirect would carry the secret to an address that no administrator set.
    options: dict[str, Any] = {"timeout": timeout, "allow_redirects": False}
    response = requests.post(url, grant | {"client_id": client_id, "client_secret": secret}, **options)
    if response.status_code in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        response = requests.post(url, grant, auth=(quote(client_id, safe=""), quote(secret, safe="")), **options)
    response.raise_for_status()
    tokens = response.json()
    if not (isinstance(tokens, dict) and isinstance(tokens.get("access_token"), str)):
        raise requests.exceptions.InvalidJSONError("The provider's answer holds no access token.")
    return tokens
