"""Every route that changes or downloads something, called so that it succeeds. See `_every_route_is_audited`."""

import uuid
from base64 import b64encode

from django.db import transaction

from annotator.audit.models import Event
from annotator.guidance.models import LearnedEngine
from annotator.operations.audit_log.middleware import UNREMARKABLE
from benchmarks.interfaces.routes import endpoint_name, endpoints, path_of
from imaging.masks import pack_slice
from tests.factories import client_of
from tests.teamwork import band

# These need more than the world holds, and succeed in the tests of their own apps.
TRIED_ELSEWHERE = (
    *("retry/", "consensus/", "approve/", "return/", "membership/", "models/import/", "accept/", "check/", "start/"),
    *("studies/", "series/", "comparisons/", "suggestion/", "send-back/", "absent/"),
)
CLASSES = [{"name": "Ill", "positive": True}, {"name": "Well", "positive": False}]


def bodies(ids, pacs):
    """By the end of the route. The others take an empty body."""
    scans = {"scans": [ids["scan_id"]]}
    server = {"name": "Other", "url": pacs, "projects": []}
    edit = {"layer": "lesions", "index": 0, "marks": b64encode(pack_slice(band(0, 4)[0])).decode()}
    return {
        "POST api/projects/": {"name": "New"},
        "api/pacs/": server,
        "api/pacs/*/": server,
        "accounts/*/": {"is_active": False},
        "PATCH api/projects/*/": {"needs_review": True},
        "archive/": {"archived": True},
        "protocols/": {"text": "Draw it all."},
        "assignments/": scans | {"reader": ids["user_id"], "readers": [ids["user_id"]]},
        "splits/": scans | {"split": "test"},
        "deletions/": scans,
        "baseline/": {"scans": 1},
        "exclusion/": {"excluded": True, "reason": "case-0 moved"},
        "comments/": {"text": "case-0 moved", "point": [0, 1, 2]},
        "comments/*/": {"resolved": True},
        "members/*/": {"role": 2},
        "invitations/": {"role": 1},
        "revisions/": {"based_on": 1, "request_id": uuid.uuid4(), "slices": [edit]},
        "finish/": {"based_on": 1},
        "findings/": {"slice_index": 1, "row": 4, "column": 4},
        "findings/*/": {"answers": {}},
        "PUT api/projects/*/diagnosis/": {"classes": CLASSES},
        "severity/": {"lobes": [1] * 5, "lobe": 0, "score": 2},
        "exports/": {"format": "nifti"},
        "choices/": {"chosen": {"lesions": "threshold"}},
        "learning/": {"target_dice": 0.9},
        "uploads/": {"files": [{"path": "case-0.nii", "size": 3, "modified": 0}]},
        "retrieve/": {"series": [{"study_uid": "1", "series_uid": "2"}]},
        "POST api/projects/*/layers/": {"name": "more", "labels": [{"name": "More", "value": 1, "color": "#00ff00"}]},
        "PATCH api/projects/*/layers/": {"order": ["lesions", "lungs"]},
        "PATCH api/projects/*/layers/*/labels/": {"order": [3, 2, 1]},
        "data-set-layer/": {"text": '{"channel_names": {"0": "CT"}, "labels": {"background": 0, "liver": 1}}'},
        "PUT api/scans/*/diagnosis/": {"name": "Ill"},
        "layers/*/": {"name": "disease"},
        "POST api/projects/*/layers/*/labels/": {"name": "More"},
        "labels/*/": {"name": "Haze"},
        "merge/": {"into": 2},
    }


def test_no_route_goes_unaudited_and_no_event_names_a_scan(world, pacs):
    refused = set()
    clients = [client_of(world.people[who]) for who in ("lead", "owner", "admin")]
    clients[0].put(f"/api/projects/{world.ids['project_id']}/diagnosis/", {"classes": CLASSES})
    for method, route in endpoints():
        name = endpoint_name(method, route)
        elsewhere = method != "GET" and route.endswith(TRIED_ELSEWHERE)
        if elsewhere or UNREMARKABLE.search(route) or not route.startswith("api/") or route == "api/schema/":
            continue
        body = next((body for end, body in bodies(world.ids, pacs).items() if name.endswith(end)), {})
        path = path_of(route, world.ids) + "?name=Study" * (name == "DELETE api/projects/*/")
        for client in clients:
            with transaction.atomic():
                if "findings" in route:
                    LearnedEngine.objects.all().delete()  # The world's has no file.
                response = getattr(client, method.lower())(path, None if method == "GET" else body)
                assert not Event.objects.filter(text__contains="case-"), name
                transaction.set_rollback(True)
            if response.status_code < 400:
                break
        else:
            refused |= set() if method == "GET" else {name}

    assert not refused, "Give these a body with which they succeed."
