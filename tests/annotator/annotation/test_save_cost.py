import base64
import uuid

import numpy as np
from django.db import connection
from django.test.utils import CaptureQueriesContext

from imaging.masks import confirm, pack_slice


def test_a_save_makes_few_queries_and_fewer_under_the_lock(api, reading):
    marks = base64.b64encode(pack_slice(confirm(np.ones((2, 2), np.uint8)))).decode()

    def confirm_slice(index):
        slices = [{"layer": layer, "index": index, "marks": marks, "edited": True} for layer in ("lungs", "lesions")]
        body = {"request_id": uuid.uuid4(), "based_on": index, "seen": [index], "slices": slices}
        assert api.post(f"/api/readings/{reading.pk}/revisions/", body).status_code == 201

    confirm_slice(0)
    with CaptureQueriesContext(connection) as queries:
        confirm_slice(1)

    verbs = [query["sql"].split()[0] for query in queries]
    locked = verbs[verbs.index("SAVEPOINT") + 1 : verbs.index("RELEASE")]
    assert len(verbs) - 2 <= 17
    assert len(locked) <= 11
