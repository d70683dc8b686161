"""Creating the demo project."""

from django.db import transaction

from annotator.accounts.models import User
from annotator.jobs.kinds import PHANTOMS
from annotator.jobs.models import Job
from annotator.jobs.queueing import record_job
from annotator.naming import unused_name
from annotator.projects.models import Project
from annotator.projects.services import create_project, revise_protocol
from imaging.layers import preset

PROTOCOL = """\
These scans are generated phantoms. They show no patient.

Lungs: all lung tissue with its vessels and lesions, without the trachea and main bronchi.
Ground glass: haze through which vessels still show.
Consolidation: dense enough to hide the vessels.

Correct a slice and confirm it. After six confirmed slices a model starts learning from them, and the scans nobody has \
begun get new proposals. The validation phantoms come with their true masks, so the dashboard shows Dice from the \
first iteration.
"""


@transaction.atomic
def record_demo(lead: User | None) -> Job:
    """Create an empty demo project, and the job that fills it, for the caller to send or to run."""
    name = unused_name("Demo", Project.objects.all(), separator=" ")
    project = create_project(name, preset("covid"), lead=lead, synthetic=True)
    revise_protocol(project, text=PROTOCOL, author=None)
    return record_job(PHANTOMS, project, by=lead)
