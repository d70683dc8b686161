"""What an operator needs of every request: a line in the log, and a plain answer when the machine fails."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from annotator.outages import explain_outage

logger = logging.getLogger(__name__)


def log_requests(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = get_response(request)
        if match := request.resolver_match:
            # The route stands in for the address, which may hold a link's secret or a search for a patient.
            ids = {name: value for name, value in match.kwargs.items() if name.endswith("_id")}
            ms = round(1000 * (time.monotonic() - started))
            facts = {"method": request.method, "route": match.route, "status": response.status_code, "ms": ms}
            logger.info("Request.", extra=facts | ids)
        return response

    return middleware


def outage_response(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    cause = error and explain_outage(error)
    if not cause:
        return None
    logger.error("%s (%s)", cause, error)
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": cause}, status=503)
    return HttpResponse(render_to_string("operations/outage.html", {"cause": cause}), status=503)


class Outages(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable, *_: object) -> HttpResponse | None:
        """Load the user here: an error raised later, by the login check, would not reach `process_exception`."""
        try:
            if getattr(view, "login_required", True):
                bool(request.user)
        except Exception as error:
            if response := outage_response(request, error):
                return response
            raise
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return outage_response(request, error)
