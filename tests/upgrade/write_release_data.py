"""Makes the first release write a small installation of phantoms, and packs it with what the release says it holds.

    mkdir release && git archive 5e686a2 | tar -x -C release
    PYTHONPATH=release python tests/upgrade/write_release_data.py tests/upgrade/release-0.1.tar.xz

Every import below is the release's. It needs PostgreSQL's programs. The archive holds:

    home/           the data folder, on SQLite, with jobs still queued
    backup.zip      a backup of it
    postgresql.sql  a dump of the database that the release made from that backup; its files are those in home/
    model.zip       the exported lesion model of the project Chest
    manifests/      those of earlier exports
    segment/        a scan, and the masks that Chest gave it
    said.json       see `describe`
"""

# ruff: noqa: E402
import base64
import hashlib
import io
import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import uuid
import zipfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

TARGET = Path(sys.argv[1]).resolve()
os.chdir(WORK := tempfile.mkdtemp())
OUT, HOME = Path("out"), Path("out/home")
HOME.mkdir(parents=True)
(HOME / "secret-key").write_text("The key of the phantoms in the upgrade tests, which protects nothing.")
os.environ |= {"CONTOURLOOP_HOME": str(HOME.resolve()), "HF_HOME": WORK, "HF_HUB_OFFLINE": "1"}
os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)

from annotator.cli.support import open_installation

open_installation()

import numpy as np
from django.db import connection
from models_zoo.segment import segment
from rest_framework.test import APIClient

from annotator.accounts.models import User
from annotator.annotation.marks import read_truth
from annotator.annotation.models import Reading
from annotator.assist.models import Advice
from annotator.assist.tasks import advise
from annotator.cli import main
from annotator.iterations.choosing import proposers_of
from annotator.jobs.models import Job
from annotator.jobs.running import run_job
from annotator.projects.models import Project, Role
from annotator.scans.models import Scan
from benchmarks.harness.installation import Installation
from benchmarks.harness.services import PostgreSQL, find_program
from fixtures.phantom import chest_phantom
from imaging.grid import Grid
from imaging.layers import preset
from imaging.masks import IGNORE, confirm, pack_slice
from imaging.writers.nifti import write_nifti

SHAPE = (6, 64, 64)
PASSWORD = "a long test password"
ada = User.objects.create_superuser("ada", password=PASSWORD)
bo, cy, di = (User.objects.create_user(name, password=PASSWORD) for name in ("bo", "cy", "di"))
phantoms, hours = {}, count()


def command(*words):
    main([str(word) for word in words], standalone_mode=False)


def call(user, method, path, body=None, *, expect=None, **options):
    client = APIClient(HTTP_HOST="localhost")
    client.force_login(user)
    response = getattr(client, method)(f"/api/{path}/", body, **options)
    assert response.status_code == expect if expect else response.status_code < 300, (path, response.content)
    return response.json() if response.content else None


def run_jobs():
    while job := Job.objects.filter(state="queued").last():
        run_job(job.pk)
        job.refresh_from_db()
        assert job.state == "done", (job.title, job.message)


def new_project(name, settings=None, **labels):
    project = Project.objects.get(pk=call(ada, "post", "projects", {"name": name, **labels})["id"])
    call(ada, "patch", f"projects/{project.pk}", {"auto_train": False, "train_seconds": 1, **(settings or {})})
    for user, role in {bo: Role.READER, cy: Role.READER, di: Role.REVIEWER}.items():
        project.memberships.create(user=user, role=role)
    return project


def masks_of(project, name):
    """The phantom's masks, in the project's layers and within their labels."""
    masks = zip(project.layers, (phantoms[name].lungs, phantoms[name].lesions), strict=True)
    return {layer.name: np.minimum(mask, max(layer.values)) for layer, mask in masks}


def write(name, part, voxels):
    path = Path("in", uuid.uuid4().hex, part, f"{name}.nii.gz")
    write_nifti(path, voxels, Grid.axial(SHAPE, phantoms[name].spacing_mm))
    return path


def new_phantom(name):
    phantoms[name] = chest_phantom(len(phantoms), SHAPE)
    return write(name, "images", phantoms[name].hu)


def import_masks(project, name, masks, *options):
    given = [f"--masks={layer}={write(name, layer, mask)}" for layer, mask in masks.items()]
    command("import", f"--project={project.name}", *given, *options)


def add(project, name, *layers, split="train"):
    """Import a new phantom, with its masks of these layers."""
    number = len(phantoms)
    row = f"{name},patient-{number},{split},{('North', 'South')[number // 2 % 2]},{('Ill', 'Well')[number % 2]}"
    Path("cases.csv").write_text(f"case,patient,split,site,diagnosis\n{row}\n")
    command("import", new_phantom(name), f"--project={project.name}", "--cases=cases.csv")
    if layers:
        import_masks(project, name, {layer: masks_of(project, name)[layer] for layer in layers})
    scan = project.scans.get(name=name)
    assert scan.patient.split == split
    return scan


def save(reading, masks, indices=range(SHAPE[0]), *, behind=0, confirmed=True, note=""):
    """Save slices as the reading's reader, who has worked on them for a while."""
    reading.refresh_from_db()
    slices = [
        {"layer": layer, "index": index, "edited": bool(index % 2), "marks": base64.b64encode(pack_slice(marks))}
        for layer, mask in masks.items()
        for index in indices
        for marks in [confirm(mask[index]) if confirmed else mask[index]]
    ]
    body = {"based_on": reading.head - behind, "request_id": uuid.uuid4(), "seen": list(indices), "note": note}
    path = f"readings/{reading.pk}"
    call(reading.reader, "post", f"{path}/revisions", body | {"slices": slices}, expect=409 if behind else 201)
    start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=(hour := next(hours)))
    span = {"span_id": uuid.uuid4(), "started_at": start, "ended_at": start + timedelta(seconds=60.25 + hour)}
    call(reading.reader, "post", f"{path}/work", span | {"strokes": hour, "clicks": 2, "contour_mm": 31.5})


def begin(scan, reader):
    run_jobs()
    return Reading.objects.get(pk=call(reader, "post", f"scans/{scan.pk}/readings")["id"])


def finish(reading):
    reading.refresh_from_db()
    call(reading.reader, "post", f"readings/{reading.pk}/finish", {"based_on": reading.head})
    return reading


def read(scan, reader, shift=0):
    reading = begin(scan, reader)
    for layer, mask in masks_of(scan.project, scan.name).items():
        save(reading, {layer: np.roll(mask, shift, axis=2)}, note=f"Confirmed {layer}")
    return finish(reading)


def decide(reading, verdict, note=""):
    call(di, "post", f"readings/{reading.pk}/{verdict}", {"revision": reading.head, "note": note})


def keep_manifest(project, name, *options):
    command("export", f"--project={project.name}", f"--out=exports/{name}", *options)
    (OUT / "manifests").mkdir(exist_ok=True)
    shutil.copy(f"exports/{name}/manifest.json", OUT / f"manifests/{name}.json")


def write_chest():
    """The `covid` preset, read by one person a scan, with two iterations."""
    project = new_project("Chest", preset="covid")
    here = f"projects/{project.pk}"
    call(ada, "post", f"{here}/protocols", {"text": "Leave the main bronchi out."})
    for name, split in (("imported", "train"), ("validation", "validation"), ("test", "test")):
        add(project, name, "lungs", "lesions", split=split)
    finished = read(add(project, "finished"), bo)
    reopened = read(add(project, "reopened"), bo)
    command("model", "choose", "--project=Chest", "lungs=fargs")
    command("train", "--project=Chest", "--seconds=25")
    command("model", "use", "--project=Chest", "--layer=lesions", "--iteration=1")
    run_jobs()
    keep_manifest(project, "chest-nifti", "--format=nifti")
    keep_manifest(project, "chest-seg", "--format=seg")

    call(bo, "post", f"readings/{reopened.pk}/reopen")
    save(reopened, {"lesions": np.zeros(SHAPE, np.uint8)}, [2], confirmed=False, note="Deleted an island")
    add(project, "lungs-alone", "lungs")
    partly = begin(add(project, "lungs-then-read", "lungs"), cy)
    lesions = masks_of(project, "lungs-then-read")["lesions"]
    lesions[3, :8] = IGNORE
    save(partly, {"lesions": lesions}, [2, 3])
    save(partly, {"lesions": np.ones(SHAPE, np.uint8)}, [3], behind=1, note="From another tab")
    advise(advice_id=Advice.objects.create(reading=partly, layer="lesions", asked=1).pk)
    assert Advice.objects.get().content
    point = dict(zip(("slice_index", "row", "column"), np.argwhere(np.isin(lesions, (1, 2)))[0].tolist(), strict=True))
    save(partly, {"lesions": lesions}, [point["slice_index"]])
    finding = call(cy, "post", f"readings/{partly.pk}/findings", point)
    call(cy, "patch", f"readings/{partly.pk}/findings/{finding['id']}", {"answers": {"pattern": "ground glass"}})
    read(add(project, "read-then-imported"), bo)
    import_masks(project, "read-then-imported", {"lesions": np.roll(phantoms["read-then-imported"].lesions, 1, 1)})
    outside = add(project, "outside-proposal")
    import_masks(project, outside.name, {"lesions": phantoms[outside.name].lesions}, "--as-proposals")
    begin(outside, cy)
    add(project, "unread")
    excluded = read(add(project, "excluded"), cy).scan
    call(ada, "put", f"scans/{excluded.pk}/exclusion", {"reason": "Motion"})
    read(add(project, "from-the-model"), cy)

    # Against its own masks the model in use cannot lose, so the next one is rejected.
    project = Project.objects.get(pk=project.pk)
    own = segment(project.scans.get(name="validation").volume(), project.layers, proposers_of(project))["lesions"]
    import_masks(project, "validation", {"lesions": own})
    call(ada, "patch", f"{here}/learning", {"target_dice": 0.9})
    command("train", "--project=Chest", "--seconds=1")
    assert [(each.accepted, each.active) for each in project.model_versions.all()][1:] == [(False, False)]
    classes = [{"name": "Ill", "positive": True}, {"name": "Well"}]
    call(ada, "put", f"{here}/diagnosis", {"classes": classes})
    call(bo, "put", f"scans/{finished.scan_id}/diagnosis", {"name": "Ill"})
    call(bo, "put", f"scans/{finished.scan_id}/severity", {"lobes": [1, 2, 0, 3, None]})
    call(ada, "post", f"{here}/diagnosis/table")
    call(ada, "post", f"{here}/reports", {})
    call(ada, "post", f"{here}/exports", {"format": "nifti"})
    call(ada, "post", f"{here}/comparisons", {"layer": "lesions", "models": ["fargs"], "seconds": 1})
    run_jobs()
    keep_manifest(project, "chest-partly", "--format=nifti", "--partly-confirmed")
    command("model", "export", "--project=Chest", "--layer=lesions", "--out=models")
    shutil.copy(*Path("models").iterdir(), OUT / "model.zip")
    shutil.copytree(new_phantom("unseen").parent, OUT / "segment/images")
    command("segment", OUT / "segment/images", "--project=Chest", "--out", OUT / "segment")
    return project


def write_team():
    """The `lesion` preset, read blind by two and reviewed."""
    project = new_project("Team", {"readers_per_scan": 2, "needs_review": True}, preset="lesion")
    pairs = {}
    for name in ("approved", "returned", "consensus", "corrected", "waiting"):
        scan = add(project, name)
        pairs[name] = read(scan, bo), read(scan, cy, shift=1)
    decide(pairs["approved"][0], "approve", "Good")
    call(di, "post", f"readings/{pairs['returned'][1].pk}/comments", {"text": "Too far left", "point": [2, 30, 20]})
    decide(pairs["returned"][1], "return", "See the comment")
    call(di, "post", f"scans/{pairs['consensus'][0].scan_id}/consensus", {"method": "majority"})
    run_jobs()
    decide(Reading.objects.get(source="consensus"), "approve")
    copy = Reading.objects.get(pk=call(di, "post", f"readings/{pairs['corrected'][1].pk}/copy")["id"])
    save(copy, masks_of(project, "corrected"), note="Moved back")
    decide(finish(copy), "approve")
    call(ada, "post", f"projects/{project.pk}/assignments", {"scans": [add(project, "kept").pk], "readers": [bo.pk]})
    run_jobs()
    keep_manifest(project, "team-nifti", "--format=nifti")
    return project


def write_nodules():
    """The `covid` preset as New project sent it once its labels were renamed: with the roles still on."""
    layers = [layer.to_json() for layer in preset("covid")]
    for label, name in zip(layers[1]["labels"], ("Solid nodule", "Mass", "Emphysema"), strict=True):
        label["name"] = name
    project = new_project("Nodules", layers=layers)
    read(add(project, "nodule"), bo)
    call(ada, "post", f"projects/{project.pk}/diagnosis/table")
    run_jobs()
    keep_manifest(project, "nodules-seg", "--format=seg")
    return project


def write_liver():
    """Layers of the lead's own, one of which is called `lesions`, and a simulated study of that one."""
    layers = [
        {"name": name, "labels": [{"value": 1, "name": label, "color": "#aa5500"}]}
        for name, label in (("liver", "Liver"), ("lesions", "Metastasis"))
    ]
    project = new_project("Liver", layers=layers)
    read(add(project, "liver-read"), bo)
    add(project, "liver-imported", "lesions")
    add(project, "liver-validation", "lesions", split="validation")
    call(ada, "post", f"projects/{project.pk}/studies", {"iterations": 1, "seconds": 1})
    run_jobs()
    return project


def upload(project, name):
    """Upload a new phantom as the Import page does, and ask for it to be checked."""
    data, imports = new_phantom(name).read_bytes(), f"projects/{project.pk}/imports"
    batch = f"{imports}/{call(ada, 'post', imports)['id']}"
    sent = call(ada, "post", f"{batch}/uploads", {"files": [{"path": f"{name}.nii.gz", "size": len(data)}]})
    call(ada, "put", f"{batch}/uploads/{sent['id']}/parts/0", data, content_type="application/octet-stream")
    call(ada, "post", f"{batch}/check", {})
    return batch


def leave_jobs_queued(chest, team, nodules, liver):
    copy = new_project("Second site", preset="covid")
    checked = upload(copy, "uploaded")
    last, blinded = begin(add(chest, "finished-last"), bo), add(team, "unmeasured")
    read(blinded, bo)
    doomed = add(nodules, "deleted", "lungs")  # The last patient, whose number must not be given out again.
    second = begin(blinded, cy)

    call(
        ada, "post", f"{checked}/start", {"scans": [scan["id"] for scan in call(ada, "get", checked)["plan"]["scans"]]}
    )
    upload(nodules, "unchecked")
    for reading in (last, second):
        save(reading, masks_of(reading.scan.project, reading.scan.name))
        finish(reading)
    here = f"projects/{chest.pk}"
    call(ada, "post", f"{here}/exports", {"format": "seg", "partly_confirmed": True})
    call(ada, "post", f"{here}/reports", {"iteration": 1, "split": "test"})
    call(ada, "post", f"{here}/comparisons", {"layer": "lesions", "models": ["fargs"], "seconds": 1})
    call(ada, "post", f"{here}/diagnosis/training", {"recipes": ["ltep"]})
    call(ada, "post", f"{here}/diagnosis/table")
    call(ada, "patch", f"{here}/learning", {"selector": "entropy"})
    call(bo, "post", f"readings/{last.pk}/burden")
    call(ada, "post", f"{here}/iterations", {"seconds": 1})
    call(di, "post", f"scans/{team.scans.get(name='waiting').pk}/consensus", {"method": "majority"})
    call(ada, "post", f"projects/{nodules.pk}/deletions", {"scans": [doomed.pk]})
    call(ada, "put", f"projects/{nodules.pk}/models/choices", {"chosen": {"lesions": "fargs"}})
    call(ada, "post", f"projects/{liver.pk}/studies", {"iterations": 1, "seconds": 1})
    with (OUT / "model.zip").open("rb") as file:
        call(ada, "post", f"projects/{copy.pk}/models/import", {"file": file}, format="multipart")


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def describe_reading(reading):
    def marks_at(number):
        slices = call(ada, "get", f"readings/{reading.pk}/marks", {"revision": number})["slices"]
        return digest(repr(sorted((s["layer"], s["index"], s["marks"], s["edited"]) for s in slices)).encode())

    revisions = reading.revisions.order_by("number")
    truths = {layer.name: read_truth(reading, layer.name) for layer in reading.scan.project.layers}
    return {
        "reader": str(reading.reader or reading.source),
        "status": reading.status,
        "is_truth": reading.is_truth,
        "confirmed": {layer: digest(truth.tobytes()) for layer, truth in truths.items() if truth is not None},
        "work_seconds": reading.work_seconds,
        "proposal": marks_at(0),
        "revisions": [
            [r.number, r.applied, str(r.author), r.note, r.created_at, marks_at(r.number)] for r in revisions
        ],
        "decisions": list(reading.decisions.values_list("verdict", "revision", "reviewer__username", "note")),
    }


def describe():
    """Each project's layers and models; each scan's status, and its readings with their masks' checksums."""
    return {
        project.name: {
            "id": project.pk,
            "layers": project.layer_definitions,
            "classical_methods": project.classical_methods,
            "models_in_use": dict(project.model_versions.filter(active=True).values_list("layer", "iteration__number")),
            "scans": {
                scan.name: {
                    "status": scan.status,
                    "readings": {each.pk: describe_reading(each) for each in scan.readings.order_by("pk")},
                }
                for scan in Scan.objects.filter(project=project).order_by("pk")
            },
        }
        for project in Project.objects.all()
    }


def dump_from_postgresql():
    with PostgreSQL() as server:
        url, key = server.new_database(), (HOME / "secret-key").read_text()
        team = Installation(Path(WORK, "team"), DATABASE_URL=url, CONTOURLOOP_SECRET_KEY=key)
        team.run("restore", OUT / "backup.zip")
        dump = subprocess.check_output([find_program("pg_dump"), "--no-owner", "--inserts", url], text=True)
    # Without psql's own commands, any client can load it.
    (OUT / "postgresql.sql").write_text("".join(line for line in dump.splitlines(True) if not line.startswith("\\")))


def pack():
    """One stream with a wide window, so that the several copies of each model take the room of one."""

    def unowned(entry):
        return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    for path in HOME.iterdir():
        if path.name not in ("contourloop.sqlite3", "secret-key", "files"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for path in sorted(OUT.iterdir()):
            archive.add(path, path.name, filter=unowned)
    assert WORK.encode() not in packed.getvalue() + zipfile.ZipFile(OUT / "backup.zip").read("database.jsonl")
    TARGET.write_bytes(lzma.compress(packed.getvalue(), preset=8))


leave_jobs_queued(write_chest(), write_team(), write_nodules(), write_liver())
(OUT / "said.json").write_text(json.dumps(describe(), indent=1, default=str))
command("backup", OUT / "backup.zip")
connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
connection.close()
dump_from_postgresql()
pack()
shutil.rmtree(WORK)
