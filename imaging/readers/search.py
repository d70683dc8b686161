"""Finding the scans, masks and case tables in any mix of files, folders and archives."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from imaging.errors import InputError
from imaging.readers import own_exports, picture_grids, volume_files
from imaging.readers.data_sets import DataSet
from imaging.readers.failures import as_input_error
from imaging.readers.found import Format, Found, FoundScan, PictureOptions, SourceFile
from imaging.readers.joining import join_sequences
from imaging.readers.kinds import Kind
from imaging.readers.names import natural_order, tell_apart
from imaging.readers.sequence_names import SequenceChoice
from imaging.readers.walk import Walk, as_source

FilesDone = Callable[[int, int], None]
VOLUME_FORMATS = {Kind.NIFTI: Format.NIFTI, Kind.NRRD: Format.NRRD, Kind.METAIMAGE: Format.METAIMAGE}


@contextmanager
def find(
    paths: Iterable[Path | str], pictures: PictureOptions | None = None, sequences: SequenceChoice | None = None
) -> Iterator[Found]:
    """What is under `paths`. Read it inside the `with` block: archives are unpacked for that long only."""
    with TemporaryDirectory(prefix="contourloop-") as scratch:
        yield Search(Path(scratch), pictures or PictureOptions(), sequences=sequences).run(map(as_source, paths))


class Search:
    """Archives are unpacked into `scratch`, which the caller removes. A file is found by one `run` only.

    A `data_set` takes the place of any dataset.json among the files.
    """

    def __init__(
        self,
        scratch: Path,
        pictures: PictureOptions,
        progress: FilesDone = lambda done, total: None,
        sequences: SequenceChoice | None = None,
        data_set: DataSet | None = None,
    ) -> None:
        picture_grids.check(pictures)
        self._walk = Walk(scratch)
        self._pictures = pictures
        self._progress = progress
        self._sequences = sequences or SequenceChoice()
        self._data_set = data_set
        self._done = self._total = 0

    def run(self, sources: Iterable[SourceFile], *, are_masks: bool = False) -> Found:
        """Volumes and pictures are told from masks by their values, unless the user said that they `are_masks`."""
        found = Found()
        by_kind = defaultdict(list)
        for source in sources:
            for file, kind in self._walk.files(source, found):
                by_kind[kind].append(file)
        self._done, self._total = 0, sum(map(len, by_kind.values()))
        found.tables = by_kind[Kind.TABLE]
        empty = by_kind[Kind.EMPTY]
        found.skip(empty, "The file is empty.")
        self._add_dicom(by_kind[Kind.DICOM], empty, found)
        self._add_pictures(by_kind[Kind.PICTURE], empty, found, are_masks=are_masks)
        claimed = {
            self._add_volume(file, file_format, found, is_mask=are_masks)
            for kind, file_format in VOLUME_FORMATS.items()
            for file in by_kind[kind]
        }
        orphans = [file for file in by_kind[Kind.VOXELS] if file.path not in claimed]
        found.skip(orphans, "Raw voxels without a readable header.")
        found.scans.sort(key=_order)
        join_sequences(found, self._sequences, self._data_set)
        found.scans.sort(key=_order)
        tell_apart(found.scans)
        found.masks = list(map(own_exports.described, found.masks))
        for scan in found.scans:
            scan.read = as_input_error()(scan.read)
        for mask in found.masks:
            mask.read = as_input_error()(mask.read)
        return found

    def _advance(self, files: int) -> None:
        self._done += files
        self._progress(self._done, self._total)

    # Each format's libraries take a while to import, so only those that are needed are.

    def _add_dicom(self, files: list[SourceFile], empty: list[SourceFile], found: Found) -> None:
        if files:
            from imaging.readers.dicom_search import DicomSearch

            search = DicomSearch(found, empty)
            for file in files:
                search.add(file)
                self._advance(1)
            search.finish()

    def _add_pictures(self, files: list[SourceFile], empty: list[SourceFile], found: Found, *, are_masks: bool) -> None:
        folders = defaultdict(list)
        for file in files:
            folders[file.shown.parent].append(file)
        for folder, pictures in folders.items():
            from imaging.readers.pictures import add_pictures

            beside = [file for file in empty if file.shown.parent == folder]
            add_pictures(pictures, beside, self._pictures, found, are_masks=are_masks)
            self._advance(len(pictures))

    def _add_volume(self, source: SourceFile, file_format: Format, found: Found, *, is_mask: bool) -> Path | None:
        """Returns the file that holds its voxels."""
        self._advance(1)
        try:
            with as_input_error():
                file = _open_volume(source.path, file_format)
                is_mask = is_mask or file.is_mask()
            if is_mask:
                found.masks.append(volume_files.as_mask(source, file))
            else:
                found.scans += volume_files.as_scans(source, file, self._pictures.hu_offset)
        except InputError as error:
            found.skip([source], str(error), failed=True)
            return None
        return file.data_path


def _order(scan: FoundScan) -> list[tuple[int, str]]:
    return natural_order(f"{scan.files[0].shown} {scan.variant}".strip())


def _open_volume(path: Path, file_format: Format) -> volume_files.VolumeFile:
    if file_format is Format.NIFTI:
        from imaging.readers.nifti import open_nifti

        return open_nifti(path)
    from imaging.readers.itk_files import open_itk_file

    return open_itk_file(path, file_format)
