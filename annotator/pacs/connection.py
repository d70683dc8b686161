"""Reaching a PACS, and saying what went wrong without quoting an address, which may hold a patient's name."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import requests
from urllib3.exceptions import ReadTimeoutError

from annotator.accounts.oauth import request_tokens
from annotator.imports.sealing import unseal
from annotator.pacs.models import Server
from imaging.errors import InputError

# Their warnings quote addresses and whatever the server said.
for library in ("urllib3", "dicomweb_client"):
    logging.getLogger(library).setLevel(logging.CRITICAL)

RENEW_EARLY_SECONDS = 60
# Each process's access tokens, with when to renew them, by the credentials that they were issued for.
_tokens: dict[tuple[str, ...], tuple[str, float]] = {}


class Unavailable(InputError):
    """The PACS as a whole cannot be used just now, so there is no point in trying the next series."""


class TimedOut(Unavailable):
    def __init__(self, server: Server) -> None:
        super().__init__(f"{server.name} did not answer within {server.timeout_seconds} s.")


class BadRequest(InputError):
    """The PACS does not take the question in this form."""


class Conflict(InputError):
    """The PACS stored nothing, perhaps because it has the object already."""


def access_token(server: Server, secret: str, *, renew: bool) -> str:
    key = (server.url, server.token_url, server.username, secret, server.scope)
    token, renew_at = _tokens.get(key, ("", 0))
    if renew or time.time() >= renew_at:
        grant = {"grant_type": "client_credentials"} | ({"scope": server.scope} if server.scope else {})
        try:
            issued = request_tokens(server.token_url, server.username, secret, grant, server.timeout_seconds)
            token, lifetime = issued["access_token"], float(issued.get("expires_in") or "inf")
        except requests.HTTPError:
            raise Unavailable(f"The token address of {server.name} refused the client ID, secret or scope.") from None
        except (requests.RequestException, ValueError):
            raise Unavailable(f"The token address of {server.name} cannot be reached, or gave no token.") from None
        _tokens[key] = token, time.time() + lifetime - RENEW_EARLY_SECONDS
    return token


class Connection(requests.Session):
    def __init__(self, server: Server) -> None:
        super().__init__()
        self.server, self.secret = server, unseal(server.secret) if server.secret else ""
        # A redirect would lead to an address that no administrator set.
        self.max_redirects = 0
        self.headers["Accept"] = "application/dicom+json"
        if not server.username and self.secret:
            self.headers["Authorization"] = f"Bearer {self.secret}"
        elif server.username and not server.token_url:
            self.auth = requests.auth.HTTPBasicAuth(server.username.encode(), self.secret.encode())

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        # dicomweb-client writes it without the port.
        request.headers.pop("Host", None)
        if not self.server.token_url:
            return super().send(request, **options)
        # A token may be withdrawn before its time, or come without one.
        for renew in (False, True):
            request.headers["Authorization"] = f"Bearer {access_token(self.server, self.secret, renew=renew)}"
            response = super().send(request, **options)
            if response.status_code != HTTPStatus.UNAUTHORIZED:
                break
            response.close()
        return response


@contextmanager
def connected(server: Server) -> Iterator[requests.Session]:
    with Connection(server) as session:
        try:
            yield session
        except requests.RequestException as error:
            raise explained(error, server) from None


def explained(error: requests.RequestException, server: Server) -> InputError:
    match error:
        case requests.Timeout() | requests.ConnectionError(args=[ReadTimeoutError()]):
            return TimedOut(server)
        case requests.TooManyRedirects():
            return Unavailable(f"{server.name} redirects elsewhere. An administrator must enter its final address.")
        case requests.exceptions.SSLError():
            return Unavailable(f"No secure connection to {server.name} could be made. Is its certificate trusted?")
        case requests.HTTPError(response=requests.Response(status_code=401 | 403)):
            return Unavailable(f"{server.name} refused the password or token that an administrator entered.")
        case requests.HTTPError(response=requests.Response(status_code=status)):
            kind = {400: BadRequest, 409: Conflict}.get(status, InputError)
            return kind(f"{server.name} answered with HTTP status {status}.")
        case requests.exceptions.ChunkedEncodingError() | requests.exceptions.ContentDecodingError():
            return InputError(f"{server.name} broke off its answer.")
    return Unavailable(f"{server.name} cannot be reached.")
