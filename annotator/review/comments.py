from annotator.accounts.models import User
from annotator.annotation.models import Reading
from annotator.review.models import Comment
from imaging.errors import InputError

MAX_COMMENTS = 500


def pin_comment(reading: Reading, author: User, *, text: str, point: list[int]) -> Comment:
    shape = reading.scan.grid.shape
    if any(index >= size for index, size in zip(point, shape, strict=True)):
        raise InputError(f"That point is outside the scan, which has {' x '.join(map(str, shape))} voxels.")
    if reading.comments.count() >= MAX_COMMENTS:
        raise InputError(f"A reading holds at most {MAX_COMMENTS} comments.")
    return reading.comments.create(author=author, text=text, point=point)
