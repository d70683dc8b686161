"""The release's target, findings, networks, queue and order of scans belong to the layer that they were about."""

import pytest


def look():
    """Runs within the installation."""
    from annotator.guidance.models import Finding
    from annotator.jobs.kinds import RANK
    from annotator.jobs.models import Job
    from annotator.jobs.queueing import record_job
    from annotator.jobs.running import run_job
    from annotator.projects.models import Project
    from tests.upgrade.looking import administrator

    client, project, finding = administrator(), Project.objects.get(name="Chest"), Finding.objects.get()
    url = f"/api/projects/{project.pk}/"
    seen = {
        "learning": client.get(f"{url}learning/").json(),
        "queue": client.get(f"{url}regions/").json()["regions"],
        "findings": client.get(f"/api/readings/{finding.reading_id}/findings/").json()["findings"],
        "first": project.scans.exclude(priority=None).order_by("-priority").values_list("pk", "priority")[0],
    }
    Job.objects.unfinished().delete()  # A ranking would give way to them.
    run_job((job := record_job(RANK, project)).pk)
    job.refresh_from_db()
    return seen | {"ranked": job.message, "new_queue": client.get(f"{url}regions/").json()["regions"]}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_guidance_survives_and_ranking_goes_on(old_installation, database):
    seen = old_installation(database).call("tests.upgrade.test_guidance:look")

    assert seen["learning"]["policy"] == {"selector": "entropy", "target_dice": 0.9}
    assert {bic["iteration"] for network in seen["learning"]["networks"] for bic in network["bics"]} == {2}
    assert [region["layer"] for region in seen["queue"]] == ["lesions"] * 30
    assert [(each["layer"], each["answered"]) for each in seen["findings"]] == [
        ("lesions", {"pattern": "ground glass"})
    ]
    assert seen["first"] == [5, pytest.approx(1.8668, abs=1e-4)]
    assert seen["ranked"].startswith("Ranked")
    assert seen["new_queue"][0]["id"] not in {region["id"] for region in seen["queue"]}
