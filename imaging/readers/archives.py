"""Unpacking zip and tar archives, within limits and never outside their folder."""

import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from imaging.errors import NO_ROOM, InputError
from imaging.readers import limits
from imaging.readers.kinds import HEAD_BYTES, Kind, kind_of
from imaging.readers.side_files import SIDE_FILES


@dataclass
class Allowance:
    """What an archive, together with the archives inside it, may still unpack."""

    limit_bytes: int
    used_bytes: int = 0
    files: int = 0

    @classmethod
    def for_archive(cls, path: Path) -> "Allowance":
        in_proportion = max(limits.EXPANSION_ALLOWANCE_BYTES, limits.MAX_EXPANSION * path.stat().st_size)
        return cls(min(in_proportion, limits.MAX_EXPANDED_BYTES))

    def take(self, size_bytes: int) -> None:
        self.used_bytes += size_bytes
        self.files += 1
        if self.used_bytes > self.limit_bytes:
            raise InputError(
                f"The archive expands past the limit for its size, {self.limit_bytes / limits.GB:.0f} GB. "
                "If it is sound, unpack it and import the folder."
            )
        if self.files > limits.MAX_FILES:
            raise InputError(f"The archive holds more than {limits.MAX_FILES:,} files.")


Member = tuple[PurePosixPath, Callable[[], Any]]


def unpack(archive: Path, kind: Kind, folder: Path, allowance: Allowance) -> None:
    """Unpack all of `archive` into the new `folder`, or none of it."""
    folder.mkdir(parents=True)
    try:
        for name, open_member in (_zip_members if kind is Kind.ZIP else _tar_members)(archive, allowance):
            with open_member() as member:
                _write(member, name, folder / name)
    except (InputError, OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        shutil.rmtree(folder)
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise
        raise InputError(_cause(error)) from error


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, NotImplementedError):
        return "The archive uses a compression that cannot be read here; unpack it and import the folder."
    if isinstance(error, OSError) and error.strerror:
        return f"The archive could not be unpacked: {error.strerror}."
    return "The archive is damaged or cut short."


def _write(member: IO[bytes], name: PurePosixPath, target: Path) -> None:
    """Of a file that is of no use, such as a disc's viewer, only the head is kept, so that it can be listed."""
    head = member.read(HEAD_BYTES)
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        file.write(head)
        if kind_of(name, head) or name.name in SIDE_FILES:
            shutil.copyfileobj(member, file, 2**20)


def _zip_members(path: Path, allowance: Allowance) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        members = []
        for entry in archive.infolist():
            name = inside(entry.filename, is_link=stat.S_ISLNK(entry.external_attr >> 16))
            if entry.flag_bits & 1:
                raise InputError("The archive needs a password; unpack it and import the folder.")
            # zipfile stops at the declared size, so a member cannot outgrow what is counted here.
            allowance.take(entry.file_size)
            if not entry.filename.endswith(("/", "\\")):
                members.append((name, partial(archive.open, entry)))
        yield from members


def _tar_members(path: Path, allowance: Allowance) -> Iterator[Member]:
    with tarfile.open(path) as archive:
        for entry in archive:
            name = inside(entry.name, is_link=entry.issym() or entry.islnk())
            allowance.take(entry.size)
            if entry.isfile():
                yield name, partial(archive.extractfile, entry)


def inside(name: str, *, is_link: bool = False) -> PurePosixPath:
    """`name` as a path that stays within its folder. Some Windows tools write backslashes."""
    path = PurePosixPath(name.replace("\\", "/"))
    if is_link or path.is_absolute() or PureWindowsPath(name).drive or ".." in path.parts or "\0" in name:
        raise InputError("It holds a path or link that leads outside its own folder.")
    return path
