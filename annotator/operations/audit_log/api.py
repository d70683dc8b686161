from django.db.models import F, QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView, ListAPIView
from rest_framework.request import Request

from annotator.accounts.access import require_administrator
from annotator.api import validated
from annotator.audit.models import Action, Event
from annotator.audit.recording import audit
from annotator.projects.access import project_for
from annotator.projects.models import Role
from annotator.searching import matching
from annotator.spreadsheet import csv_response


class EventFilterSerializer(serializers.Serializer):
    action = serializers.ChoiceField(Action.choices, required=False)
    search = serializers.CharField(
        required=False, allow_blank=True, max_length=200, help_text="Person, project, scan or text."
    )


class EventSerializer(serializers.ModelSerializer):
    user: serializers.Field = serializers.StringRelatedField(allow_null=True)
    project_name = serializers.CharField(allow_null=True, help_text="Empty once the project has been deleted.")
    scan_name = serializers.CharField(allow_null=True, help_text="Empty once the scan has been deleted.")

    class Meta:
        model = Event
        fields = ["at", "user", "source", "action", "text", "project", "project_name", "scan", "scan_name"]


class EventView(GenericAPIView):
    """A project's events for its leads or, with no project in the path, all events for administrators."""

    serializer_class = EventSerializer
    queryset = Event.objects.none()

    def get_queryset(self) -> QuerySet[Event]:
        events = Event.objects.select_related("user").annotate(
            project_name=F("project__name"), scan_name=F("scan__name")
        )
        searched = ["user__username", "scan__name", "text"]
        if "project_id" in self.kwargs:
            events = events.filter(project=project_for(self.request, self.kwargs["project_id"], Role.LEAD))
        else:
            require_administrator(self.request)
            searched.append("project__name")
        wanted = validated(EventFilterSerializer, self.request.query_params)
        if "action" in wanted:
            events = events.filter(action=wanted["action"])
        return events.filter(matching(wanted.get("search", ""), searched))


@extend_schema(parameters=[EventFilterSerializer])
class Events(EventView, ListAPIView):
    """Who viewed, changed, exported or deleted what, newest first."""


class EventsCsv(EventView):
    @extend_schema(parameters=[EventFilterSerializer], responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, **ids: int) -> HttpResponseBase:
        """The audit log as a spreadsheet."""
        columns = ["at", "user__username", "action", "text", "project", "scan", "scan_name", "project_name", "source"]
        header = [{"user__username": "user", "text": "what"}.get(name, name) for name in columns]
        rows = self.get_queryset().values_list(*columns).iterator()
        project = project_for(request, ids["project_id"]) if ids else None
        audit(Action.EXPORTED, "Downloaded the audit log", project=project)
        return csv_response("audit.csv", header, ((at.isoformat(timespec="seconds"), *rest) for at, *rest in rows))
