"""Timing the command line, through `./run`, on real CT."""

import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import requests

from annotator.cli import COMMANDS
from benchmarks.harness.installation import Installation
from benchmarks.places import DATA, ROOT

RUN = [ROOT / "run"]
CASE = "radiopaedia_2.nii.gz"
REPEATS = 3
PATIENCE_SECONDS = 60


def seconds_of(installation: Installation, *arguments: object) -> float | str:
    """Or why the command failed, so that one failure does not cost the other figures."""
    started = time.perf_counter()
    try:
        done = installation.run(*arguments, check=False, timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        return f"Stopped after {PATIENCE_SECONDS} s."
    return f"Failed: {done.stderr[-300:]}" if done.returncode else round(time.perf_counter() - started, 2)


def first_page_seconds(installation: Installation) -> float:
    """From starting the server and its workers to the whole login page."""
    with installation, requests.Session() as browser:
        browser.trust_env = False
        started = time.perf_counter()
        installation.serve()
        browser.get(f"{installation.url}/", timeout=PATIENCE_SECONDS).raise_for_status()
        return round(time.perf_counter() - started, 2)


def small_inputs(folder: Path) -> dict[str, list[object]]:
    """Each command's arguments: a DICOM series for those that store nothing, and one labelled scan for the rest."""
    case, dicom, project = folder / "case", DATA / "chest-dicom" / "P002", "--project=Small"
    for part in ("images", "lungs", "lesions"):
        (case / part).mkdir(parents=True)
        shutil.copyfile(DATA / "covid-volumes" / part / CASE, case / part / CASE)
    return {
        "inspect": [dicom],
        "segment": [dicom, "--out=segmented"],
        "import": [case / "images", project, f"--masks=lungs={case}/lungs", f"--masks=lesions={case}/lesions"],
        "export": [project, "--format=nifti", "--out=exported"],
        "report": [project, "--iteration=0", "--split=all", "--out=report"],
        "burden": [project, "--out=burden.csv"],
        "simulate": [project, "--test", case],
        "reset-password": ["lead"],
        "backup": ["backup.zip"],
        "demo": [],
    }


def time_commands(folder: Path) -> dict[str, Any]:
    used, restored = Installation(folder / "home", RUN), Installation(folder / "restored", RUN)
    used.run("--version")  # The first `./run` installs.
    used.call("benchmarks.interfaces.seeding:add_lead")
    helps = [float(seconds_of(used, "--help")) for _ in range(REPEATS)]
    seconds = {name: seconds_of(used, name, *arguments) for name, arguments in small_inputs(folder).items()}
    restored.environment["CONTOURLOOP_SECRET_KEY"] = used.secret_key()
    seconds["restore"] = seconds_of(restored, "restore", "backup.zip")
    return {
        "help_seconds": statistics.median(helps),
        "first_page_seconds": statistics.median(first_page_seconds(used) for _ in range(REPEATS)),
        "command_seconds": seconds,
        "commands_not_timed": [name for name in COMMANDS if name not in (*seconds, "serve")],
    }
