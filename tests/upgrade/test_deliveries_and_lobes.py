"""The released folder has no PACS and no layer of lobes, so those rows are added as the release stored them."""

import json
import sqlite3
from contextlib import closing

from imaging.burden.severity import LOBE_ROLES

LOBES = {"name": "lobes", "labels": [{"value": 9 - n, "name": f"Lobe {n}", "color": "#ffffff"} for n in range(5)]}


def unsent_and_roles():
    from annotator.exports.selection import scan_truths
    from annotator.pacs.models import Server
    from annotator.pacs.queueing import unsent_layers
    from annotator.projects.models import Project

    chest = Project.objects.get(name="Chest")
    chest.scans.update(headers_file="as if from DICOM")
    unsent = {server.name: len(scans) for server, scans in unsent_layers(chest, Server.objects.all()).items()}
    roles = [label.role for label in Project.objects.get(name="Nodules").layer("lobes").labels]
    return unsent["Has all"], unsent["Has none"], sum(not each.lack for each in scan_truths(chest)), roles


def test_what_was_sent_stays_sent_and_lobes_get_their_meanings(old_installation):
    old = old_installation("sqlite")
    with closing(sqlite3.connect(old.home / "contourloop.sqlite3")) as database, database:
        for server in [(91, "Has all"), (92, "Has none")]:
            columns = "id, name, url, username, timeout_seconds"
            database.execute(f"INSERT INTO pacs_server ({columns}) VALUES (?, ?, '', '', 30)", server)
        database.execute("""
            INSERT INTO pacs_delivery (server_id, revision_id, sent_at)
            SELECT 91, revision.id, revision.created_at FROM annotation_revision revision
            JOIN annotation_reading reading ON reading.id = reading_id AND head = number
        """)
        database.execute(
            "UPDATE projects_project SET layer_definitions = json_insert(layer_definitions, '$[#]', json(?))"
            " WHERE name = 'Nodules'",
            [json.dumps(LOBES)],
        )

    has_all, has_none, finished, roles = old.call("tests.upgrade.test_deliveries_and_lobes:unsent_and_roles")

    assert (has_all, has_none) == (0, finished)
    assert finished > 0
    assert roles == list(LOBE_ROLES)
