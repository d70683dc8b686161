import re
from typing import Any
from urllib.parse import urlsplit

from rest_framework import serializers

from annotator.api import IdField
from annotator.imports.sealing import seal
from annotator.pacs.models import Server
from annotator.pacs.queries import MAX_MATCHES
from annotator.pacs.searching import IMPORTABLE
from annotator.projects.models import Project

ADDRESS = re.compile(r"https?://[A-Za-z0-9][A-Za-z0-9._-]*(:[0-9]{1,5})?(/[A-Za-z0-9._~%/:-]*)?")


class ServerSerializer(serializers.ModelSerializer):
    secret = serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=True,
        trim_whitespace=False,
        max_length=8000,
        help_text="The password or, with no username, a bearer token. Left out, it is kept unless a host changes.",
    )
    has_secret = serializers.SerializerMethodField()
    projects = serializers.PrimaryKeyRelatedField(queryset=Project.objects.all(), pk_field=IdField(), many=True)

    class Meta:
        model = Server
        fields = [
            *("id", "name", "url", "username", "secret", "has_secret"),
            *("token_url", "scope", "timeout_seconds", "projects"),
        ]

    def get_has_secret(self, server: Server) -> bool:
        return server.secret is not None

    def validate_url(self, url: str) -> str:
        if not ADDRESS.fullmatch(url):
            raise serializers.ValidationError(
                "The address looks like https://pacs.example.org/dicom-web, with no password or query in it."
            )
        return url.rstrip("/")

    def validate_token_url(self, url: str) -> str:
        if url and not ADDRESS.fullmatch(url):
            raise serializers.ValidationError(
                "The token address looks like https://login.example.org/token, with no password or query in it."
            )
        return url

    def validate(self, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("token_url") and not values.get("username"):
            raise serializers.ValidationError("With a token address, give the client ID as the user.")
        if secret := values.get("secret"):
            if not values.get("username") and not re.fullmatch(r"[!-~]+", secret):
                raise serializers.ValidationError(
                    "A token has no spaces or accents. For a password, give the user too."
                )
            return values | {"secret": seal(secret)}
        moved = isinstance(self.instance, Server) and any(
            urlsplit(getattr(self.instance, name))[:2] != urlsplit(values[name])[:2]
            for name in values.keys() & {"url", "token_url"}
        )
        return values | {"secret": None} if moved or "secret" in values else values


def search_term() -> serializers.CharField:
    return serializers.CharField(max_length=64, allow_blank=True, default="")


def uid() -> serializers.RegexField:
    """Looser than the standard, as real archives are."""
    return serializers.RegexField(r"^[0-9A-Za-z][0-9A-Za-z.-]{0,127}$")


class SearchSerializer(serializers.Serializer):
    patient_id = search_term()
    patient_name = search_term()
    accession_number = search_term()
    from_date = serializers.DateField(allow_null=True, default=None)
    to_date = serializers.DateField(allow_null=True, default=None)
    modality = serializers.ChoiceField(IMPORTABLE, default="CT")


class StudySerializer(serializers.Serializer):
    study_uid = serializers.CharField()
    patient_id = serializers.CharField()
    patient_name = serializers.CharField()
    birth_date = serializers.CharField()
    accession_number = serializers.CharField()
    study_date = serializers.CharField()
    study_description = serializers.CharField()


class StudiesSerializer(serializers.Serializer):
    studies = StudySerializer(many=True)
    complete = serializers.BooleanField(help_text="False if the PACS holds, or may hold, more that match.")


class StudyChoiceSerializer(serializers.Serializer):
    study_uid = uid()


class PacsSeriesSerializer(serializers.Serializer):
    series_uid = serializers.CharField()
    number = serializers.CharField()
    modality = serializers.CharField()
    description = serializers.CharField()
    images = serializers.IntegerField(allow_null=True)
    importable = serializers.BooleanField()
    suggested = serializers.BooleanField()
    sequence = serializers.CharField(help_text="The project's sequence that it is known to be, if any.")


class SeriesChoiceSerializer(StudyChoiceSerializer):
    series_uid = uid()
    sequence = serializers.CharField(max_length=64, allow_blank=True, default="", help_text="Which one it is, if any.")


class RetrievalSerializer(serializers.Serializer):
    series = serializers.ListField(child=SeriesChoiceSerializer(), min_length=1, max_length=4 * MAX_MATCHES)
