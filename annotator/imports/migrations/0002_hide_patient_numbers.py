"""A patient who came first in another format kept the case table's number, beside their de-identified DICOM."""

import base64
import hmac

from django.apps.registry import Apps
from django.db import migrations
from django.utils.crypto import salted_hmac

from annotator.migrating import convert_rows

PSEUDONYM = r"^CL-[A-Z2-7]{10}"
SHORTEST_TELLING_NUMBER = 4


def pseudonym(identity: str) -> str:
    key = salted_hmac("annotator.imports", "pseudonyms", algorithm="sha256").digest()
    return "CL-" + base64.b32encode(hmac.digest(key, f"patient:{identity}".encode(), "sha256")).decode()[:10]


def hide_numbers(apps: Apps) -> None:
    patients, scans = (apps.get_model("scans", name).objects for name in ("Patient", "Scan"))
    hidden = scans.filter(name__regex=PSEUDONYM, link__dicom_patient__gt="").values("patient")
    for patient in list(patients.filter(pk__in=hidden).exclude(name__regex=PSEUDONYM)):
        name = pseudonym(patient.name)
        if patients.filter(project=patient.project_id, name=name).exists():
            name = f"{name}-{patient.pk}"
        if len(patient.name) >= SHORTEST_TELLING_NUMBER:
            for scan in list(scans.filter(patient=patient, headers_file="", name__icontains=patient.name)):
                copies = scans.filter(project__study__source=patient.project_id, checksum=scan.checksum)
                for rows in (copies, scans.filter(pk=scan.pk)):
                    rows.update(name=pseudonym(scan.checksum))
        patients.filter(project__study__source=patient.project_id, name=patient.name).update(name=name)
        patients.filter(pk=patient.pk).update(name=name)


class Migration(migrations.Migration):
    dependencies = [("imports", "0001_initial"), ("reports", "0002_layers_as_rows"), ("scans", "0003_damaged")]

    operations = [convert_rows(hide_numbers)]
