from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.api import LinkSerializer, validated
from annotator.projects.access import project_for
from annotator.projects.models import Membership, Role
from annotator.teams.invitations import invite, open_invitations, withdraw
from annotator.teams.members import change_role, leave, remove_member
from annotator.teams.models import Invitation


class MemberSerializer(serializers.ModelSerializer):
    username = serializers.CharField(source="user.username", read_only=True)
    last_login = serializers.DateTimeField(source="user.last_login", read_only=True, allow_null=True)

    class Meta:
        model = Membership
        read_only_fields = ["user"]
        fields = ["user", "username", "last_login", "role"]


class InvitationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Invitation
        read_only_fields = ["id", "expires_at"]
        fields = [*read_only_fields, "role", "invitee"]


class Members(APIView):
    @extend_schema(responses=MemberSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        members = project_for(request, project_id, Role.LEAD).memberships.select_related("user")
        return Response(MemberSerializer(members.order_by("user__username"), many=True).data)


def member_for(request: Request, project_id: int, user_id: int) -> Membership:
    return get_object_or_404(project_for(request, project_id, Role.LEAD).memberships, user__pk=user_id)


class Member(APIView):
    @extend_schema(request=MemberSerializer, responses=MemberSerializer)
    def put(self, request: Request, project_id: int, user_id: int) -> Response:
        """Change a member's role: 1 reader, 2 reviewer, 3 lead."""
        member = member_for(request, project_id, user_id)
        role = Role(validated(MemberSerializer, request.data)["role"])
        change_role(member, role)
        return Response(MemberSerializer(member).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int, user_id: int) -> Response:
        """Remove a member. Their readings stay."""
        member = member_for(request, project_id, user_id)
        remove_member(member)
        return Response(status=status.HTTP_204_NO_CONTENT)


class OwnMembership(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int) -> Response:
        """Leave the project. Your readings stay."""
        leave(project_for(request, project_id), user_of(request).username)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Invitations(APIView):
    @extend_schema(responses=InvitationSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """The invitations that are neither used nor expired."""
        waiting = open_invitations().filter(project=project_for(request, project_id, Role.LEAD))
        return Response(InvitationSerializer(waiting, many=True).data)

    @extend_schema(request=InvitationSerializer, responses={201: LinkSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Make a link that one person can use within a week."""
        project = project_for(request, project_id, Role.LEAD)
        body = validated(InvitationSerializer, request.data)
        path = invite(project, by=user_of(request), **body)
        return Response({"link": request.build_absolute_uri(path)}, status=status.HTTP_201_CREATED)


class InvitationDetail(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int, invitation_id: int) -> Response:
        project = project_for(request, project_id, Role.LEAD)
        withdraw(get_object_or_404(project.invitations, pk=invitation_id))
        return Response(status=status.HTTP_204_NO_CONTENT)
