"""Findings, as they go into an export's manifest."""

from collections import defaultdict
from typing import Any

from annotator.guidance.models import Finding
from annotator.projects.models import Project


def findings_by_scan(project: Project) -> dict[int, list[dict[str, Any]]]:
    """Every reader's findings. A point in LPS names the lesion, whatever grid the masks are written on."""
    by_scan = defaultdict(list)
    findings = Finding.objects.filter(reading__scan__project=project, layer__retired=False)
    for finding in (
        findings.select_related("layer", "reading__scan", "reading__reader").defer("features").iterator(chunk_size=200)
    ):
        reading = finding.reading
        point = reading.scan.grid.positions([finding.slice_index, finding.row, finding.column])
        by_scan[reading.scan_id].append(
            {
                "layer": finding.layer.name,
                "point_lps_mm": point.round(2).tolist(),
                "reader": reading.reader.username if reading.reader else None,
                "answered": finding.answered,
                "inferred": finding.inferred,
            }
        )
    return dict(by_scan)
