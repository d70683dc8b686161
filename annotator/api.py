"""What every API view shares."""

from typing import Any

from rest_framework import serializers


class IdField(serializers.IntegerField):
    """The number of a row, within what the database can compare."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=2**53, **options)


class LinkSerializer(serializers.Serializer):
    link = serializers.URLField(help_text="Secret, and shown this once.")


def validated(serializer: type[serializers.BaseSerializer], data: Any) -> dict[str, Any]:
    parsed = serializer(data=data)
    parsed.is_valid(raise_exception=True)
    return parsed.validated_data
