from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from annotator.operations.health import health


@login_not_required
@require_safe
def live(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"web": True})


@login_not_required
@require_safe
def ready(request: HttpRequest) -> HttpResponse:
    parts = health()
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)
