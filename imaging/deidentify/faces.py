"""Telling which scans may show a face, which a rendering of their voxels would make recognisable."""

import re

from imaging.readers.found import FoundScan

HEAD = re.compile(
    r"(?<![a-z])(head|brain|skull|crani|cereb|face|facial|orbit|sinus|neck|jaw|tmj|iac|pituit|glio|whole.?body|kopf|hirn"
    r"|sch(ä|ae|a)del|flair|mprage)",
    re.IGNORECASE,
)


def may_show_a_face(scan: FoundScan) -> bool:
    """Going by its header, or else by what its files and sequences are called."""
    series = scan.series
    words = (series.body_part, series.description, series.study_description) if series else scan.location.parts[-3:]
    return not scan.is_xray and any(map(HEAD.search, (*words, *scan.sequences)))
