"""Giving each mask of an inventory to its scan, or saying why it has none."""

import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from annotator.imports.inventory import Attachment, Inventory
from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.progress import Progress
from imaging.readers.evidence import Candidate, Match, grid_contradiction, is_striped, upwards
from imaging.readers.found import Found, FoundMask, SourceFile
from imaging.readers.label_mapping import MaskGroup, label_words
from imaging.readers.matching import Matcher, Unmatched, chosen_match, naming_pattern
from imaging.readers.names import stem
from imaging.readers.placing import from_its_own_sequence
from imaging.readers.side_files import legend_of

LEFT_OUT = Unmatched("A mask that you chose to leave out.")
SCAN_UNREADABLE = "A mask whose scan could not be read."
STRIPED = "its contours were drawn on thicker slices, and would leave stripes"


def attach_masks(
    result: Inventory,
    asked: list[tuple[str, SourceFile, Found]],
    pairs: Mapping[str, str],
    project: Project | None,
    progress: Progress,
) -> None:
    """Attach the masks met among the scans, and those `asked` for: each a layer, a source and what was found there."""
    matcher = Matcher([*result.new, *result.stored], label_words(project.layers if project else []))
    pending: list[tuple[str, PurePosixPath | None, FoundMask, Match | Unmatched]]
    pending = [("", None, *each) for each in matcher.match(result.found.masks).items()]
    for layer, source, found in asked:
        pending += [(layer, source.shown, *each) for each in matcher.match(found.masks, source.shown).items()]
    chosen = _chosen_scans(result, pairs, [mask for _, _, mask, _ in pending], strict=bool(asked))
    unreadable = _unreadable_scans(result.found)
    for done, (layer, given, mask, match) in enumerate(pending):
        progress(done / len(pending), f"Looking at mask {done + 1:,} of {len(pending):,}")
        if path := next((str(part) for part in upwards(mask.location) if str(part) in chosen), None):
            match = chosen_match(mask, scan) if (scan := chosen[path]) else LEFT_OUT
        elif match == Unmatched() and isinstance(unreadable.match([mask])[mask], Match):
            match = Unmatched(SCAN_UNREADABLE)
        try:
            unmatched = _attach(result, layer, given, mask, match, project) if isinstance(match, Match) else match
        except InputError as error:
            result.found.skip(mask.files, str(error), failed=True)
            result.refused_masks += [f"{mask.location}: {error}"] if layer else []
            continue
        if unmatched:
            result.unmatched[mask] = unmatched
            result.found.skip(mask.files, unmatched.reason)
            result.refused_masks += [f"{mask.location}: {unmatched.reason}"] if layer and unmatched.doubtful else []
    for _, source, found in asked:
        result.refused_masks += [f"{skipped.path}: {skipped.reason}" for skipped in found.skipped if skipped.failed]
        if all(mask in result.unmatched for mask in found.masks):
            result.refused_masks.append(f"No mask in {source.shown} belongs to any of the scans.")


def _chosen_scans(
    result: Inventory, pairs: Mapping[str, str], masks: list[FoundMask], *, strict: bool
) -> dict[str, Candidate | None]:
    """A command is `strict` about a mistyped name. On the page, a chosen scan may have been deleted since."""
    if not pairs:
        return {}
    scans = result.scans_by_name
    if strict and (unknown := set(pairs.values()) - {"none", *scans}):
        raise InputError(f"There is no scan {min(unknown)!r} among these files or in the project.")
    if strict and (unknown := pairs.keys() - {str(part) for mask in masks for part in upwards(mask.location)}):
        raise InputError(f"{min(unknown)} is not among the masks given.")
    return {path: scans.get(name) for path, name in pairs.items()}


def _unreadable_scans(found: Found) -> Matcher:
    """The files that failed, standing in for the scans that they may have been."""
    paths = [PurePosixPath(skipped.path) for skipped in found.skipped if skipped.failed]
    # A folder in which several files failed is taken for one series.
    folders = Counter(path.parent for path in paths)
    locations = {*paths, *(folder for folder, count in folders.items() if count > 1)}
    return Matcher(Candidate((stem(location),), location, (), suggested=False) for location in locations)


def _attach(
    result: Inventory, layer: str, given: PurePosixPath | None, mask: FoundMask, match: Match, project: Project | None
) -> Unmatched | None:
    """Unless the grids turn out to contradict the match."""
    if match.scan in result.new:
        grid = result.new[match.scan].grid
    else:
        assert project
        scan = project.scans.get(pk=result.stored[match.scan])
        grid = scan.to_acquired.grid(scan.grid)
    mask = from_its_own_sequence(mask, match.scan.others, grid)
    if why := grid_contradiction(mask, grid, match.evidence):
        return Unmatched.ruled_out(why)
    pattern, legend = naming_pattern(mask, match.scan), legend_of(mask.files[0].path) or result.legend
    # Two data sets name their masks alike, and may mean different things by the same value.
    kind = f"{layer}={pattern}" + (f"#{zlib.crc32(ascii(legend).encode())}" if legend else "")
    segments = Attachment(mask, kind, match.index).read(grid).segments
    # An export's layers may be named alike, and have labels of one name.
    kind = "#".join([kind, *sorted({segment.stated.layer for segment in segments if segment.stated})])
    if is_striped(mask, segments, grid, match.evidence):
        return Unmatched.ruled_out(STRIPED)
    depth = len(mask.location.relative_to(given).parts) if given else len(mask.location.parts)
    result.groups.setdefault(kind, MaskGroup(pattern, layer, legend, depth)).count(match.scan, segments, grid)
    result.attachments[match.scan].append(Attachment(mask, kind, match.index, [each.key for each in segments]))
    return None
