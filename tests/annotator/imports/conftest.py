import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from annotator.cli import main
from tests.factories import run_jobs


@pytest.fixture
def command(transactional_db):
    """Runs `contourloop ... --json` in this process and gives its result, or with `fails` its complaint."""

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.stderr if fails else json.loads(result.stdout)

    return run


class Importer:
    """Goes through an import by the API, as the page does."""

    def __init__(self, api, project):
        self.api = api
        imports = f"/api/projects/{project.pk}/imports/"
        self.url = f"{imports}{api.post(imports).json()['id']}/"

    def announce(self, folder):
        """The upload's state, and all its bytes."""
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = [{"path": str(path.relative_to(folder)), "size": path.stat().st_size} for path in paths]
        return self.api.post(f"{self.url}uploads/", {"files": files}).json(), b"".join(map(Path.read_bytes, paths))

    def put(self, upload, offset, content):
        part = content[offset : offset + upload["part_bytes"]]
        url = f"{self.url}uploads/{upload['id']}/parts/{offset}/"
        return self.api.put(url, part, content_type="application/octet-stream")

    def send(self, folder):
        upload, content = self.announce(folder)
        while upload["received_bytes"] < len(content):
            upload = self.put(upload, upload["received_bytes"], content).json()

    def check(self, **body):
        return self._run("check/", body)

    def start(self, plan, **more):
        """Accept every suggestion."""
        masks = [
            {"group": group["group"], "segment": segment["key"], **segment["to"]}
            for group in plan["masks"]
            for segment in group["segments"]
            if segment["to"]
        ]
        return self._run(
            "start/", {"scans": [scan["id"] for scan in plan["scans"] if scan["selected"]], "masks": masks, **more}
        )

    def _run(self, step, body):
        response = self.api.post(self.url + step, body)
        assert response.status_code == 202, response.content
        run_jobs("imports")
        return self.api.get(self.url).json()


@pytest.fixture
def importer(transactional_db, api, project):
    return Importer(api, project)
