"""Reaching a PACS, and saying what went wrong without quoting an address, which may hold a patient's name."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import requests
from urllib3.exceptions import ReadTimeoutError

from annotator.imports.sealing import unseal
from annotator.pacs.models import Server
from imaging.errors import InputError

# Their warnings quote addresses and whatever the server said.
for library in ("urllib3", "dicomweb_client"):
    logging.getLogger(library).setLevel(logging.CRITICAL)


class Unavailable(InputError):
    """The PACS as a whole cannot be used just now, so there is no point in trying the next series."""


class TimedOut(Unavailable):
    def __init__(self, server: Server) -> None:
        super().__init__(f"{server.name} did not answer within {server.timeout_seconds} s.")


@contextmanager
def connected(server: Server) -> Iterator[requests.Session]:
    with requests.Session() as session:
        # A redirect would lead to an address that no administrator set.
        session.max_redirects = 0
        secret = unseal(server.secret) if server.secret else ""
        if server.username:
            session.auth = requests.auth.HTTPBasicAuth(server.username.encode(), secret.encode())
        elif secret:
            session.headers["Authorization"] = f"Bearer {secret}"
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
            return InputError(f"{server.name} answered with HTTP status {status}.")
        case requests.exceptions.ChunkedEncodingError() | requests.exceptions.ContentDecodingError():
            return InputError(f"{server.name} broke off its answer.")
    return Unavailable(f"{server.name} cannot be reached.")
