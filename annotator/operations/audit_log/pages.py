from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotator.accounts.access import require_administrator


def whole_log(request: HttpRequest) -> HttpResponse:
    require_administrator(request)
    return render(request, "audit/installation.html")
