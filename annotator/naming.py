from itertools import count

from django.db.models import QuerySet


def unused_name(stem: str, rows: QuerySet, field: str = "name", separator: str = "-") -> str:
    """`stem`, numbered if one of the rows has it already, in any case."""
    names = (stem if number == 1 else f"{stem}{separator}{number}" for number in count(1))
    return next(name for name in names if not rows.filter(**{f"{field}__iexact": name}).exists())
