import os
import subprocess
import sys

import pytest
from django.core.management import call_command

from annotator.annotation.models import Reading
from annotator.assist.tracking import tracking
from annotator.guidance.models import LearnedEngine
from annotator.review.models import Comment
from tests.annotator.assist.conftest import celery_worker, workers  # noqa: F401
from tests.factories import client_of

CSRF_TOKEN = "a" * 32


@pytest.mark.usefixtures("workers")
def test_schemathesis_finds_no_server_error(live_server, world, tmp_path, monkeypatch):
    """As a lead, who cannot name an address or a path for the server to open, as an administrator can."""
    # This worker skips the start-up that loads SAM, and would rightly answer 503 until it had.
    monkeypatch.setattr(tracking, "why_missing", "3D is turned off on this server.")
    schema = tmp_path / "schema.yaml"
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", schema)
    lead = world.people["lead"]
    Reading.objects.update(reader=lead)
    Comment.objects.update(author=lead)
    LearnedEngine.objects.all().delete()  # The world's has no file to infer from.
    known = "".join(f'"path.{name}" = {value!r}\n' for name, value in world.ids.items())
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{known}")
    session = client_of(lead).cookies["sessionid"].value
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", schema, f"--url={live_server.url}"),
        *("-H", f"Cookie: sessionid={session}; csrftoken={CSRF_TOKEN}", "-H", f"X-CSRFToken: {CSRF_TOKEN}"),
        *(
            "--checks=not_a_server_error",
            "--phases=fuzzing",
            "--generation-deterministic",
            "--suppress-health-check=all",
        ),
        f"--max-examples={os.environ.get('CONTOURLOOP_FUZZ_EXAMPLES', '8')}",
    ]

    def fuzz(*selection):
        done = subprocess.run([*command, *selection], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    # What retires, deletes or archives goes last, so that the rest is tried on things that exist and can change.
    fuzz("--exclude-method=DELETE", "--exclude-path-regex=/(deletions|archive)/$|/layers/")
    fuzz("--include-path-regex=/layers/")
    fuzz("--include-method=DELETE", "--include-path-regex=/(deletions|archive)/$")
