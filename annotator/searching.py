"""What a search box means."""

from collections.abc import Sequence

from django.db.models import Q

MAX_WORDS = 10


def matching(search: str, fields: Sequence[str]) -> Q:
    """Each word must occur in one of the fields, in any case."""
    words = search.split()[:MAX_WORDS]
    return Q(*(Q(*((f"{field}__icontains", word) for field in fields), _connector=Q.OR) for word in words))
