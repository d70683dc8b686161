"""Slowing down whoever guesses passwords."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def client_address(request: HttpRequest) -> str:
    """Behind a proxy, the last forwarded address: the proxy wrote that one, whereas a client can invent the others."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_PROXY else ""
    last = forwarded.rpartition(",")[2].strip()
    # Some proxies add the client's port, which is new with each connection, or write a word such as "unknown".
    for candidate in (last, last.rpartition(":")[0]):
        with suppress(ValueError):
            return str(ip_address(candidate.strip("[]").partition("%")[0]))
    return request.META.get("REMOTE_ADDR", "")


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    minutes = round(settings.AXES_COOLOFF_TIME.total_seconds() / 60)
    return render(request, "accounts/locked_out.html", {"minutes": minutes}, status=429)
