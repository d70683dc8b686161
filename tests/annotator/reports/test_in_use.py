"""The dashboard shows what is in use, and credits each reading to what proposed it."""

import pytest
from playwright.sync_api import expect

from annotator.administration.deleting import delete_patients
from annotator.annotation.finishing import store_confirmed
from annotator.annotation.models import Proposal, Reading
from annotator.annotation.proposals import store_proposal
from annotator.iterations.choosing import activate, choose
from annotator.reports.models import ProposalScore
from annotator.scans.models import Split
from tests.annotator.iterations.versions import add_confirmed, offer
from tests.annotator.reports.test_dashboard import behind
from tests.annotator.reports.work import block, corrected_scan, read_scan, score
from tests.factories import add_scan, log_in, phantom_case, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def figures(api, project, layer="lesions"):
    return api.get(f"/api/projects/{project.pk}/dashboard/", {"layer": layer}).json()


def in_use(api, project):
    """Its title, Dice and patients, once the headline, the table, the list behind it and the Models API agree."""
    run_jobs()
    shown = figures(api, project)
    used, (column,) = shown["in_use"], [column for column in shown["iterations"] if column["in_use"]]
    assert used == api.get(f"/api/projects/{project.pk}/iterations/").json()["in_use"][1]
    assert (column["number"], column["method"]) == (used["iteration"] or 0, used["method"])
    assert column["validation"]["dice"]["mean"] == pytest.approx(used["dice"])
    listed = behind(api, project, chart="validation", iteration=column["number"], method=column["method"])
    assert sum(dice for _, dice in listed) / used["patients"] == pytest.approx(used["dice"])
    return used["title"], used["dice"], used["patients"]


def test_the_dashboard_follows_a_rollback_a_deleted_patient_and_a_classical_method(
    api, project, lead, model, page, live_server
):
    leaving = add_confirmed(project, 1, Split.VALIDATION).patient_id
    add_confirmed(project, 2, Split.VALIDATION)
    first, second = (offer(project, {"lesions": model(missed)}).versions.get() for missed in (6, 0))
    assert (first.accepted, second.accepted) == (False, True)
    assert in_use(api, project) == ("Model of iteration 2", pytest.approx(second.validation_dice), 2)

    activate(first)
    assert in_use(api, project) == ("Model of iteration 1", pytest.approx(first.validation_dice), 2)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/dashboard/")
    expect(page.locator("#latest-dice")).to_contain_text(f"{first.validation_dice:.3f}Model of iteration 1; 2 patients")
    headings = ["Without AI", "Classical method (threshold)", "Iteration 1in use", "Iteration 2"]
    expect(page.locator("#iterations thead th")).to_have_text(headings)
    expect(page.locator("#dice-chart .hollow")).to_have_count(0)

    delete_patients(project, project.patients.filter(pk=leaving))
    assert in_use(api, project) == ("Model of iteration 1", pytest.approx(first.scores.get().dice), 1)

    choose(project, {"lesions": "fargs"})
    assert figures(api, project)["in_use"]["dice"] is None
    assert in_use(api, project)[::2] == ("Classical method (fargs)", 1)
    page.reload()
    headings[2:] = ["Classical method (fargs)in use", "Iteration 1not adopted", "Iteration 2"]
    expect(page.locator("#iterations thead th")).to_have_text(headings)


def test_a_scan_finished_after_a_rejected_model_counts_for_the_method_that_proposed_it(
    api, project, lead, model, page, live_server
):
    add_confirmed(project, 1, Split.VALIDATION)
    volume, masks = phantom_case(2)
    scan = add_scan(project, volume)
    offer(project, {"lesions": model(8), "lungs": model(0)})
    run_jobs()
    read_scan(scan, lead, masks["lesions"], lungs=masks["lungs"], minutes=7)
    run_jobs()

    def credited(layer):
        columns = figures(api, project, layer)["iterations"]
        return [(c["accepted"], c["effort"].get("minutes", {}).get("mean"), bool(c["proposals"])) for c in columns]

    assert credited("lesions") == [(None, 7, True), (False, None, False)]
    assert credited("lungs") == [(None, None, False), (True, 7, True)]
    assert behind(api, project, chart="effort", iteration=0) == [("scan", 7)]
    assert (
        behind(api, project, chart="effort", iteration=1) == behind(api, project, chart="proposals", iteration=1) == []
    )
    _, dice, _ = in_use(api, project)
    log_in(page, live_server, lead)
    page.goto(f"{live_server.url}/projects/{project.pk}/dashboard/", wait_until="networkidle")
    expect(page.locator("#latest-dice")).to_contain_text(f"{dice:.3f}Classical method (threshold)")
    expect(page.locator("#latest-effort")).to_contain_text("7 minClassical method (threshold)")
    assert "no validation Dice" not in page.locator("#figures").inner_text()


def test_two_classical_methods_are_kept_apart(api, project, lead):
    corrected_scan(project, lead, "a", proposed=block(10), final=block(30), minutes=9)
    project = choose(project, {"lesions": "fargs"})
    corrected_scan(project, lead, "b", proposed=block(20), final=block(30), minutes=5)

    columns = figures(api, project)["iterations"]

    found = [(c["method"], c["effort"]["minutes"]["mean"], c["proposals"]["mean"]) for c in columns]
    assert found == [("threshold", 9, 0.5), ("fargs", 5, 0.8)]
    assert behind(api, project, chart="proposals", iteration=0, method="fargs") == [("b", 0.8)]


@pytest.mark.parametrize(("start", "minutes", "elsewhere"), [("inherited", 0, 1), ("imported", 0, 1), ("none", 3, 0)])
def test_a_layer_that_no_model_or_method_began_is_neither_scored_nor_credited(
    api, project, lead, start, minutes, elsewhere
):
    scan, layer = add_scan(project), project.layer("lungs")
    if start == "inherited":
        store_proposal(scan, layer, block(9), source=Proposal.Source.CLASSICAL, method="threshold")
        store_confirmed(scan, {"lungs": block(10)}, source=Reading.Source.IMPORTED)
    else:
        store_proposal(scan, layer, block(0), source=Proposal.Source(start))
    read_scan(scan, lead, block(5), lungs=block(12), minutes=3)
    score(project)

    shown = figures(api, project, "lungs")

    assert not ProposalScore.objects.exists()
    timed = {column["title"]: column["effort"]["minutes"]["mean"] for column in shown["iterations"] if column["effort"]}
    assert (timed, shown["made_elsewhere"]) == ({"No proposal": minutes} if minutes else {}, elsewhere)
