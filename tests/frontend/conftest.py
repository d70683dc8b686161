import pytest

from annotator.annotation.marks import read_marks
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.jobs.models import Job
from tests.at_viewer import AtViewer, two_densities
from tests.factories import add_scan, log_in


class Desk(AtViewer):
    """The lead at the viewer, with a look behind it at what the server has stored."""

    def __init__(self, page, url, scan, reader):
        super().__init__(page, url)
        self.scan, self.reader = scan, reader

    @property
    def reading(self):
        return Reading.objects.get(scan=self.scan, reader=self.reader)

    def saved(self, layer="lesions"):
        self.save_state_is("saved")
        reading = self.reading
        return read_marks(reading, reading.scan.project.layer(layer))


@pytest.fixture
def scan_with(live_server, project):
    """`scan_with(lesions=mask)` is a scan with that proposal and no job waiting."""

    def make(volume=None, *, lungs=None, lesions=None, **details):
        scan = add_scan(project, volume or two_densities(seed=project.scans.count()), **details)
        for layer, mask in {"lungs": lungs, "lesions": lesions}.items():
            if mask is not None:
                store_proposal(scan, project.layer(layer), mask, source=Proposal.Source.CLASSICAL)
        Job.objects.all().delete()
        return scan

    return make


@pytest.fixture
def sit_at(page, live_server, lead):
    log_in(page, live_server, lead)
    yield lambda scan, query="slice=2", tab=page: Desk(tab, f"{live_server.url}/scans/{scan.pk}/?{query}", scan, lead)
    # An open page would go on writing while the database is emptied.
    for tab in page.context.pages:
        tab.close()
