"""Every endpoint, read from the URL configuration so that none is forgotten."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.urls import get_resolver

PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


def endpoints(patterns: Any = None, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each method and route. Pages change nothing, so only the API has methods besides GET."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if hasattr(pattern, "url_patterns"):
            yield from endpoints(pattern.url_patterns, route)
        else:
            methods = pattern.callback.cls().allowed_methods if hasattr(pattern.callback, "cls") else ["GET"]
            yield from ((method, route) for method in methods if method not in ("HEAD", "OPTIONS"))


def endpoint_name(method: str, route: str) -> str:
    return f"{method} {PARAMETER.sub('*', route)}"


def path_of(route: str, ids: Mapping[str, object]) -> str:
    """A parameter that `ids` lacks becomes 0, which names nothing, so the endpoint answers 404."""
    return "/" + PARAMETER.sub(lambda name: str(ids.get(name[1], 0)), route)
