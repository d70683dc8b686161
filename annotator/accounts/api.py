from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from knox.models import AuthToken
from rest_framework import serializers, status
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import require_administrator, user_of
from annotator.accounts.models import User
from annotator.accounts.passwords import password_reset_path
from annotator.accounts.standing import change_standing
from annotator.accounts.tokens import make_token, revoke_token
from annotator.api import LinkSerializer, validated
from imaging.errors import InputError


class TokenSerializer(serializers.Serializer):
    start = serializers.CharField(source="token_key", help_text="The token's first characters.")
    created = serializers.DateTimeField()
    expiry = serializers.DateTimeField()


class TokenLifeSerializer(serializers.Serializer):
    days = serializers.IntegerField(min_value=1, max_value=365, default=90)


class SecretSerializer(serializers.Serializer):
    token = serializers.CharField(help_text="Shown this once; only its hash is kept.")


class AccountSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        read_only_fields = ["id", "username", "last_login"]
        fields = [*read_only_fields, "is_active", "is_superuser"]


class InPerson(APIView):
    """Closed to tokens, so that one that leaks cannot be used to outlive its revocation."""

    authentication_classes = [SessionAuthentication]


class Tokens(InPerson):
    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The caller's API tokens."""
        return Response(
            TokenSerializer(AuthToken.objects.filter(user=request.user).order_by("created"), many=True).data
        )

    @extend_schema(request=TokenLifeSerializer, responses={201: SecretSerializer})
    def post(self, request: Request) -> Response:
        """Make a token that acts as the caller."""
        days = validated(TokenLifeSerializer, request.data)["days"]
        return Response({"token": make_token(user_of(request), days)}, status=status.HTTP_201_CREATED)


class Token(InPerson):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, start: str) -> Response:
        """Revoke one of the caller's tokens."""
        revoke_token(get_object_or_404(AuthToken, user=request.user, token_key=start))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Accounts(InPerson):
    @extend_schema(responses=AccountSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Everyone with an account. For administrators."""
        require_administrator(request)
        return Response(AccountSerializer(User.objects.order_by("username"), many=True).data)


class Account(InPerson):
    @extend_schema(request=AccountSerializer, responses=AccountSerializer)
    def patch(self, request: Request, user_id: int) -> Response:
        """Deactivate someone, or make them an administrator. For administrators."""
        require_administrator(request)
        user = get_object_or_404(User, pk=user_id)
        body = AccountSerializer(user, data=request.data, partial=True)
        body.is_valid(raise_exception=True)
        if user_id == user_of(request).pk:
            raise InputError("Only another administrator can change your account, so that one always remains.")
        return Response(AccountSerializer(change_standing(user, **body.validated_data)).data)


class PasswordReset(InPerson):
    @extend_schema(request=None, responses=LinkSerializer)
    def post(self, request: Request, user_id: int) -> Response:
        """A one-time link with which the user sets a new password. For administrators."""
        require_administrator(request)
        user = get_object_or_404(User, pk=user_id)
        return Response({"link": request.build_absolute_uri(password_reset_path(user))})
