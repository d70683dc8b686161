"""Giving each mask of an inventory to its scan."""

import zlib
from dataclasses import replace

from annotator.imports.inventory import Attachment, Inventory
from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.progress import Progress
from imaging.readers import matching
from imaging.readers.found import Format, Found, FoundMask, SourceFile
from imaging.readers.label_mapping import MaskGroup
from imaging.readers.matching import Candidate, Match, Matcher
from imaging.readers.side_files import legend_of


def attach_masks(
    result: Inventory, asked: list[tuple[str, SourceFile, Found]], project: Project | None, progress: Progress
) -> None:
    """Attach the masks met among the scans, and those `asked` for: each a layer, a source and what was found there."""
    matchers = Matcher(result.new), Matcher(result.stored)
    pending = [("", mask, match) for mask, match in _matched(result.found.masks, result, matchers)]
    for layer, source, found in asked:
        matched = _matched(found.masks, result, matchers, named_by_user=source.path.is_file())
        pending += [(layer, mask, match) for mask, match in matched]
        result.refused_masks += [f"{skipped.path}: {skipped.reason}" for skipped in found.skipped if skipped.failed]
        if not matched:
            result.refused_masks.append(f"No mask in {source.shown} belongs to any of the scans.")
    for done, (layer, mask, match) in enumerate(pending):
        progress(done / len(pending), f"Looking at mask {done + 1:,} of {len(pending):,}")
        try:
            _attach(result, layer, mask, match, project)
        except InputError as error:
            result.found.skip(mask.files, str(error), failed=True)
            result.refused_masks += [f"{mask.location}: {error}"] if layer else []


def _matched(
    masks: list[FoundMask], result: Inventory, matchers: tuple[Matcher, Matcher], *, named_by_user: bool = False
) -> list[tuple[FoundMask, Match]]:
    folders = {matching.identity(mask.location.parent) for mask in masks if mask.format is Format.PICTURES}
    options = {
        mask: next(filter(None, (m.matches(mask, folder_must_agree=len(folders) > 1) for m in matchers)), [])
        for mask in masks
    }
    taken = {match.scan for matches in options.values() for match in matches}
    only = [] if taken else [scan for scan in result.new if scan.suggested] or list(result.stored)
    # With no name to go by, masks that come with a single scan are taken to be its own.
    for mask in [mask for mask, matches in options.items() if not matches]:
        beside = [] if taken.intersection(near := matchers[0].beside(mask)) else near
        options[mask] = _if_only(beside or only, mask, trusted=named_by_user or len(masks) == 1)
    for mask, matches in options.items():
        if len(matches) != 1:
            reason = "several scans equally well" if matches else "no scan, by its name or its references"
            result.found.skip(mask.files, f"A mask that matches {reason}.")
    return [(mask, matches[0]) for mask, matches in options.items() if len(matches) == 1]


def _if_only(scans: list[Candidate], mask: FoundMask, *, trusted: bool) -> list[Match]:
    if len(scans) != 1:
        return []
    if mask.format is Format.PICTURES:
        return [Match(scans[0], 0)] if trusted and scans[0].shape[0] == 1 else []
    plausible = matching.may_share_a_frame(mask, scans[0]) and (trusted or matching.fits(mask, scans[0]))
    return [Match(scans[0])] if plausible else []


def _attach(result: Inventory, layer: str, mask: FoundMask, match: Match, project: Project | None) -> None:
    if match.scan in result.new:
        grid = result.new[match.scan].grid
    else:
        assert project
        scan = project.scans.get(pk=result.stored[match.scan])
        grid = scan.to_acquired.grid(scan.grid)
    pattern, legend = matching.naming_pattern(mask, match.scan), legend_of(mask.files[0].path)
    # Two data sets name their masks alike, and may mean different things by the same value.
    kind = f"{layer}={pattern}" + (f"#{zlib.crc32(ascii(legend).encode())}" if legend else "")
    attachment = Attachment(mask, kind, match.index)
    segments = attachment.read(grid).segments
    # An export's layers may be named alike, and have labels of one name.
    if held := sorted({segment.stated.layer for segment in segments if segment.stated}):
        attachment = replace(attachment, group="#".join([kind, *held]))
    result.groups.setdefault(attachment.group, MaskGroup(pattern, layer, legend)).count(match.scan, segments, grid)
    result.attachments[match.scan].append(attachment)
