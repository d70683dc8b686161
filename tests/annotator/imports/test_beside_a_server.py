"""An import by command, while a server looks for iterations that are due."""

import pytest

from annotator.annotation import proposals
from annotator.imports import importing
from annotator.imports.storing import store_proposals
from annotator.iterations.scheduling import start_due_iterations
from annotator.jobs.kinds import IMPORT, PROPOSE, TRAIN, Queue
from annotator.jobs.queueing import retry
from annotator.jobs.recovery import release_dead_jobs
from tests.factories import add_scan, phantom_case, run_jobs
from tests.scan_files import write_nifti


@pytest.fixture
def run_import(command, project, tmp_path, monkeypatch):
    """Of three training scans, each of which makes an iteration due. `after_each` is called once one is stored."""
    for number in range(3):
        volume, masks = phantom_case(number)
        write_nifti(tmp_path / f"images/s{number}.nii", volume.voxels, volume.grid)
        write_nifti(tmp_path / f"drawn/s{number}.nii", masks["lesions"], volume.grid)
    (tmp_path / "cases.csv").write_text("case,split\ns0,train\ns1,train\ns2,train\n")
    options = ["--project=Study", f"--masks=lesions={tmp_path / 'drawn'}", f"--cases={tmp_path / 'cases.csv'}"]

    def run(after_each):
        def store_masks(*arguments, store=importing.store_masks):
            stored = store(*arguments)
            after_each()
            return stored

        monkeypatch.setattr(importing, "store_masks", store_masks)
        command("import", tmp_path / "images", *options)

    return run


def test_no_iteration_starts_until_the_import_has_ended(run_import, project):
    run_import(after_each=start_due_iterations)
    assert not project.jobs.of_kind(TRAIN).exists()

    start_due_iterations()

    assert max(project.jobs.of_kind(TRAIN).get().arguments["layers"].values()) == 24
    assert project.jobs.of_kind(IMPORT).get().message == "Imported 3 scans. Added masks to 3 scans."


def test_a_command_that_dies_holds_up_no_iteration(run_import, project):
    class Killed(BaseException):
        pass

    def die():
        raise Killed

    with pytest.raises(Killed):
        run_import(after_each=die)
    assert project.jobs.of_kind(IMPORT).get().state == "running"

    release_dead_jobs()
    start_due_iterations()

    assert max(project.jobs.of_kind(TRAIN).get().arguments["layers"].values()) == 8
    retry(project.jobs.of_kind(IMPORT).get())
    run_jobs(Queue.IMPORTS)
    assert project.jobs.of_kind(IMPORT).get().message == "A command began this import; run that again."


def test_a_proposal_that_is_imported_while_a_method_stores_its_own_is_kept(project, monkeypatch):
    volume, masks = phantom_case()
    scan, store_file = add_scan(project, volume), proposals.store_file

    def import_first(*arguments):
        monkeypatch.undo()
        store_proposals(scan, masks)
        return store_file(*arguments)

    monkeypatch.setattr(proposals, "store_file", import_first)
    run_jobs(PROPOSE.queue)

    assert list(scan.proposals.values_list("source", "current")) == [("imported", True)] * 2
