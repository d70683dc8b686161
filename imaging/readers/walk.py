"""Listing the files in any mix of files, folders and archives."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from uuid import uuid4

from imaging.errors import InputError
from imaging.readers import archives, limits
from imaging.readers.found import Found, SourceFile
from imaging.readers.kinds import HEAD_BYTES, Kind, kind_of, why_unknown
from imaging.readers.names import natural_order


class Walk:
    """Yields each usable file once, unpacking archives into `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._seen: set[tuple[str, int, int]] = set()

    def files(
        self, source: SourceFile, found: Found, depth: int = 0, allowance: archives.Allowance | None = None
    ) -> Iterator[tuple[SourceFile, Kind]]:
        """The files of no use are listed in `found.skipped`."""
        for file in self._under(source, found):
            try:
                with file.path.open("rb") as stream:
                    head = stream.read(HEAD_BYTES)
            except OSError as error:
                _unreadable(file, error, found)
                continue
            kind = kind_of(file.shown, head)
            if kind is None:
                found.skip([file], why_unknown(file.shown))
            elif kind in (Kind.ZIP, Kind.TAR):
                budget = allowance or archives.Allowance.for_archive(file.path)
                yield from self._unpacked(file, kind, found, depth, budget)
            else:
                yield file, kind

    def _under(self, source: SourceFile, found: Found) -> Iterator[SourceFile]:
        pending = [source]
        while pending:
            entry = pending.pop()
            try:
                if not self._is_new(entry.path):
                    continue
                if entry.path.is_dir():
                    names = sorted((child.name for child in entry.path.iterdir()), key=natural_order, reverse=True)
                    pending += [SourceFile(entry.path / name, entry.shown / _printable(name)) for name in names]
                elif entry.path.is_file():
                    yield entry
                else:
                    found.skip([entry], "Not an ordinary file.")
            except OSError as error:
                _unreadable(entry, error, found)

    def _is_new(self, path: Path) -> bool:
        """Paths may overlap, and links may lead in circles."""
        status = path.stat()
        identity = ("" if path.is_dir() else path.name, status.st_dev, status.st_ino)
        if identity in self._seen:
            return False
        self._seen.add(identity)
        if len(self._seen) > limits.MAX_FILES:
            raise InputError(f"There are more than {limits.MAX_FILES:,} files; import them in parts.")
        return True

    def _unpacked(
        self, archive: SourceFile, kind: Kind, found: Found, depth: int, allowance: archives.Allowance
    ) -> Iterator[tuple[SourceFile, Kind]]:
        folder = self._scratch / uuid4().hex
        try:
            if depth == limits.MAX_ARCHIVE_DEPTH:
                raise InputError(f"Archives may be nested {limits.MAX_ARCHIVE_DEPTH} deep at most.")
            archives.unpack(archive.path, kind, folder, allowance)
        except InputError as error:
            found.skip([archive], str(error), failed=True)
        else:
            yield from self.files(SourceFile(folder, archive.shown), found, depth + 1, allowance)


def _unreadable(file: SourceFile, error: OSError, found: Found) -> None:
    found.skip([file], f"It cannot be opened: {error.strerror}.", failed=True)


def as_source(path: Path | str) -> SourceFile:
    """A path that the user named, made absolute so that "." has a name too."""
    absolute = os.path.abspath(Path(path).expanduser())  # noqa: PTH100 (resolve() would rename a link)
    return SourceFile(Path(absolute), PurePosixPath(_printable(absolute)))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
