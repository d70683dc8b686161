from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator.accounts.access import user_of
from annotator.annotation.access import reading_for
from annotator.annotation.finishing import is_finished_elsewhere
from annotator.annotation.holding import names_holding
from annotator.annotation.models import Reading
from annotator.api import validated
from annotator.jobs.api import JobSerializer
from annotator.projects.access import project_for, require_role
from annotator.projects.models import Role
from annotator.review import serializers
from annotator.review.agreement import agreement_by_pair, measure_scan
from annotator.review.comments import delete_comment, pin_comment, resolve_comment
from annotator.review.decisions import approve, ask_for_consensus, send_back, why_not_approvable
from annotator.review.waiting import review_queue
from annotator.scans.access import scan_for
from annotator.worklist.listing import others_holding


def reading_to_review(request: Request, reading_id: int) -> Reading:
    reading = reading_for(request, reading_id)
    require_role(request, reading.scan.project, Role.REVIEWER)
    return reading


def reading_to_discuss(request: Request, reading_id: int) -> Reading:
    """Comments are between a reading's reader and the reviewers."""
    reading = reading_for(request, reading_id)
    return reading if reading.reader_id == request.user.pk else reading_to_review(request, reading_id)


class Queue(GenericAPIView):
    @extend_schema(
        parameters=[serializers.ReviewFilterSerializer], responses=serializers.ReviewRowSerializer(many=True)
    )
    def get(self, request: Request, project_id: int) -> Response:
        """The scans that wait for a decision, with their finished readings."""
        project = project_for(request, project_id, Role.REVIEWER)
        scans = review_queue(
            project, user_of(request), **validated(serializers.ReviewFilterSerializer, request.query_params)
        )
        return self.get_paginated_response(
            serializers.ReviewRowSerializer(self.paginate_queryset(scans), many=True).data
        )


class ProjectAgreement(APIView):
    @extend_schema(responses=serializers.PairSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """Each pair of readers' mean agreement."""
        pairs = agreement_by_pair(project_for(request, project_id, Role.REVIEWER))
        return Response(serializers.PairSerializer(pairs, many=True).data)


class ScanAgreement(APIView):
    @extend_schema(responses=serializers.AgreementSerializer(many=True))
    def get(self, request: Request, scan_id: int) -> Response:
        """Dice and kappa for each pair of the scan's finished readings."""
        agreements = measure_scan(scan_for(request, scan_id, Role.REVIEWER))
        return Response(serializers.AgreementSerializer(agreements, many=True).data)


class Consensus(APIView):
    @extend_schema(request=serializers.ConsensusSerializer, responses={202: JobSerializer})
    def post(self, request: Request, scan_id: int) -> Response:
        """Merge the scan's finished readings, and make the result its ground truth."""
        scan = scan_for(request, scan_id, Role.REVIEWER)
        job = ask_for_consensus(scan, user_of(request), **validated(serializers.ConsensusSerializer, request.data))
        return Response(JobSerializer(job).data, status=status.HTTP_202_ACCEPTED)


class Review(APIView):
    @extend_schema(responses=serializers.ReviewSerializer)
    def get(self, request: Request, reading_id: int) -> Response:
        """Where a reading stands: its decisions and its comments."""
        reading = reading_for(request, reading_id)
        reviews = require_role(request, reading.scan.project) >= Role.REVIEWER
        review = {
            "still_reading": names_holding(reading.scan) if reviews else [],
            "not_approvable": why_not_approvable(reading, user_of(request)) if reviews else "",
            "scan_status": reading.scan.status,
            "is_truth": set(reading.layers.filter(own=True, layer__retired=False).values_list("is_truth", flat=True))
            == {True},
            "finished_elsewhere": is_finished_elsewhere(reading),
            "blinded": reading.scan.project.readers_per_scan > 1,
            "decisions": reading.decisions.select_related("reviewer"),
            "comments": reading.comments.select_related("author"),
            "taken_by": others_holding(reading.scan, user_of(request)),
        }
        return Response(serializers.ReviewSerializer(review, context={"user": request.user}).data)


class Approval(APIView):
    @extend_schema(request=serializers.ApprovalSerializer, responses={201: serializers.DecisionSerializer})
    def post(self, request: Request, reading_id: int) -> Response:
        """Make another's finished reading, or the layers of it that are finished, the ground truth."""
        reading = reading_to_review(request, reading_id)
        decision = approve(reading, user_of(request), **validated(serializers.ApprovalSerializer, request.data))
        return Response(serializers.DecisionSerializer(decision).data, status=status.HTTP_201_CREATED)


class Return(APIView):
    @extend_schema(request=serializers.VerdictSerializer, responses={201: serializers.DecisionSerializer})
    def post(self, request: Request, reading_id: int) -> Response:
        """Reopen a reading for its reader."""
        reading = reading_to_review(request, reading_id)
        decision = send_back(reading, user_of(request), **validated(serializers.VerdictSerializer, request.data))
        return Response(serializers.DecisionSerializer(decision).data, status=status.HTTP_201_CREATED)


class Comments(APIView):
    @extend_schema(request=serializers.CommentSerializer, responses={201: serializers.CommentSerializer})
    def post(self, request: Request, reading_id: int) -> Response:
        """Pin a comment to a voxel."""
        reading = reading_to_discuss(request, reading_id)
        comment = pin_comment(reading, user_of(request), **validated(serializers.CommentSerializer, request.data))
        pinned = serializers.CommentSerializer(comment, context={"user": request.user})
        return Response(pinned.data, status=status.HTTP_201_CREATED)


class CommentDetail(APIView):
    @extend_schema(request=serializers.ResolvedSerializer, responses={204: None})
    def put(self, request: Request, reading_id: int, comment_id: int) -> Response:
        """Mark a comment as dealt with, or not."""
        comment = get_object_or_404(reading_to_discuss(request, reading_id).comments, pk=comment_id)
        resolve_comment(comment, **validated(serializers.ResolvedSerializer, request.data))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, reading_id: int, comment_id: int) -> Response:
        comment = get_object_or_404(reading_to_discuss(request, reading_id).comments, pk=comment_id)
        if comment.author_id != request.user.pk:
            raise PermissionDenied("Only its author may delete a comment.")
        delete_comment(comment)
        return Response(status=status.HTTP_204_NO_CONTENT)
