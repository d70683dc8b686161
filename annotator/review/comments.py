import uuid

from django.db import transaction

from annotator.accounts.models import User
from annotator.annotation.finishing import in_words
from annotator.annotation.models import Reading
from annotator.audit.models import Action
from annotator.audit.recording import audit, nothing_to_audit
from annotator.review.models import Comment
from imaging.errors import InputError

MAX_COMMENTS = 500


def comment_in_words(comment: Comment) -> str:
    return f"comment {comment.pk} on slice {comment.point[0] + 1} of {in_words(comment.reading)}"


@transaction.atomic
def pin_comment(
    reading: Reading, author: User, *, text: str, point: list[int], request_id: uuid.UUID | None = None
) -> Comment:
    if request_id and (repeated := reading.comments.filter(request_id=request_id).first()):
        nothing_to_audit()
        return repeated
    shape = reading.scan.grid.shape
    if any(index >= size for index, size in zip(point, shape, strict=True)):
        raise InputError(f"That point is outside the scan, which has {' x '.join(map(str, shape))} voxels.")
    if reading.comments.count() >= MAX_COMMENTS:
        raise InputError(f"A reading holds at most {MAX_COMMENTS} comments.")
    comment = reading.comments.create(author=author, text=text, point=point, request_id=request_id)
    audit(Action.CHANGED, f"Pinned {comment_in_words(comment)}", scan=reading.scan)
    return comment


@transaction.atomic
def resolve_comment(comment: Comment, *, resolved: bool) -> None:
    if comment.resolved == resolved:
        return nothing_to_audit()
    comment.resolved = resolved
    comment.save(update_fields=["resolved"])
    text = f"{'Resolved' if resolved else 'Reopened'} {comment_in_words(comment)}"
    audit(Action.CHANGED, text, scan=comment.reading.scan)


@transaction.atomic
def delete_comment(comment: Comment) -> None:
    audit(Action.DELETED, f"Deleted {comment_in_words(comment)}", scan=comment.reading.scan)
    comment.delete()
