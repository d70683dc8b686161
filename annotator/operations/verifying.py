"""Reading every stored file through, to find those that are damaged or missing."""

from dataclasses import asdict, dataclass
from typing import IO, Any

from django.apps import apps
from django.apps.registry import Apps
from django.core.files.storage import default_storage
from django.db.models import Model

from annotator.command_line import unless_disk_is_full
from annotator.files import is_sound
from annotator.scans.damage import record_damage
from annotator.scans.models import Scan
from annotator.scans.reading import DamagedScan, ScanFiles
from annotator.scans.storing import replace_voxels
from annotator.scans.voxel_files import PLAIN
from annotator.wording import counted
from imaging.progress import Progress, part_of


@dataclass(frozen=True)
class Fault:
    file: str
    fault: str
    kind: str
    project: str
    scan: str

    def __str__(self) -> str:
        places = [f"{noun} {name}" for noun, name in (("scan", self.scan), ("project", self.project)) if name]
        return f"{self.fault.capitalize()}: {' of '.join([self.kind, *places])} ({self.file})"


@dataclass(frozen=True)
class NamedFile:
    """A stored file, and the row that names it."""

    name: str
    model: type[Model]
    field: str
    pk: int

    def row(self) -> Any:
        return self.model._default_manager.filter(pk=self.pk, **{self.field: self.name}).first()

    def is_sound(self, stored: IO[bytes]) -> bool:
        if self.model._meta.label != Scan._meta.label or not (scan := self.row()):
            return is_sound(self.name, stored)
        try:
            ScanFiles.of(scan).verify(self.name, stored)
        except DamagedScan:
            return False
        return True

    def fault(self, fault: str) -> Fault | None:
        """None if the row has gone, or names another file by now."""
        if not (row := self.row()):
            return None
        scan = row if self.model._meta.label == Scan._meta.label else getattr(row, "scan", None)
        project = getattr(scan or row, "project", None)
        kind = self.field.rpartition("_")[0] or str(self.model._meta.verbose_name)
        return Fault(self.name, fault, kind, project.name if project else "", scan.name if scan else "")


def named_files(models: Apps) -> dict[str, NamedFile]:
    """The stored files that rows refer to, in fields called `file` or `something_file`."""
    return {
        name: NamedFile(name, model, field.name, pk)
        for model in models.get_models()
        for field in model._meta.fields
        if field.name.rpartition("_")[2] == "file"
        for pk, name in model._default_manager.values_list("pk", field.name)
        if name
    }


def fault_of(named: NamedFile) -> Fault | None:
    try:
        with default_storage.open(named.name) as stored:
            return None if named.is_sound(stored) else named.fault("damaged")
    except OSError as error:
        return named.fault("missing" if isinstance(error, FileNotFoundError) else "unreadable")


def advice(faults: list[Fault]) -> str:
    of_scans = {fault.kind in ("voxels", "headers") for fault in faults}
    sentences = {
        True: "Import a scan's original again to repair its voxels and headers; its masks are kept.",
        False: "Copy any other file back from a backup, which holds it under the same name in files/.",
    }
    return " ".join(sentence for of_scan, sentence in sentences.items() if of_scan in of_scans)


def verify_files(progress: Progress, *, compress: bool = False) -> dict[str, Any]:
    named, faults = list(named_files(apps).values()), []
    for done, each in enumerate(named):
        progress(done / len(named) / (1 + compress), "Verifying files")
        if fault := fault_of(each):
            faults.append(fault)
    at_fault = {fault.file for fault in faults}
    suspect = {each.pk for each in named if each.model is Scan and each.name in at_fault}
    for scan in Scan.objects.filter(pk__in=suspect) | Scan.objects.filter(damaged=True):
        with unless_disk_is_full("The damage could not be noted in the database."):
            record_damage(scan)
    compressed = compress_scans(part_of(progress, 0.5, 1)) if compress else 0
    uncompressed = Scan.objects.filter(voxels_file__endswith=PLAIN, damaged=False).count()
    sentences = [
        f"Verified {counted(len(named), 'file')}: {len(faults) or 'none'} damaged or missing.",
        advice(faults),
        f"Compressed {counted(compressed, 'scan')}." * compress,
        f"--compress would shrink {counted(uncompressed, 'scan')}." * bool(uncompressed),
    ]
    return {
        "summary": "\n".join([*map(str, faults), " ".join(filter(None, sentences))]),
        "files": len(named),
        "faults": [asdict(fault) for fault in faults],
        "compressed": compressed,
        "uncompressed": uncompressed,
    }


def compress_scans(progress: Progress) -> int:
    """Convert the sound scans that version 0.1 stored."""
    plain = Scan.objects.filter(voxels_file__endswith=PLAIN, damaged=False)
    wanted, converted = list(plain.values_list("pk", flat=True)), 0
    for done, pk in enumerate(wanted):
        progress(done / len(wanted), "Compressing scans")
        if scan := plain.filter(pk=pk).first():
            converted += replace_voxels(scan, scan.volume().voxels)
    return converted
