"""Which series or file is which of a project's sequences. The lead says it once, and later imports reuse it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from django.utils.crypto import salted_hmac

from annotator.projects.models import Project
from imaging.errors import InputError
from imaging.readers.found import SequenceSource
from imaging.readers.sequence_names import SequenceChoice, SequenceRule, usual_name


def _digest(source: str) -> str:
    """A series' description may hold a name, so the project keeps only this of it."""
    return salted_hmac("sequence source", source.casefold(), algorithm="sha256").hexdigest()


def choice_for(project: Project | None, said: SequenceChoice | None = None) -> SequenceChoice:
    """The project's sequences, with what the user has just `said`. Until it has a scan, that takes their place."""
    said = said or SequenceChoice()
    if project is None or (said.rules and not project.scans.exists()):
        return said
    if not project.sequences:
        if len(said.rules) > 1:
            raise InputError(f"The scans of {project.name} have one sequence each. Several need a new project.")
        # Version 0.1 took MR files for CT that is not in Hounsfield units. Its models read only more of the same.
        may_hold_mr = (
            project.scans.filter(stored_sequences=[]).exists() and not project.scans.filter(calibrated=True).exists()
        )
        return replace(said, reads_channel_name=not may_hold_mr)
    sources = {usual_name(rule.name): rule.sources for rule in said.rules}
    rules = []
    for each in project.sequence_kinds:
        known = project.sequence_sources.get(each.name, [])
        stated = sources.pop(usual_name(each.name), ())
        rules.append(SequenceRule(each.name, each.modality, stated, tuple(known)))
    if unknown := [rule.name for rule in said.rules if usual_name(rule.name) in sources]:
        raise InputError(f"{project.name} has no sequence {unknown[0]!r}; it has {', '.join(x.name for x in rules)}.")
    return replace(said, rules=tuple(rules), digest=_digest)


@contextmanager
def remembering(project: Project, said: SequenceChoice, found: Iterable[SequenceSource]) -> Iterator[None]:
    """Around the storing of scans that were joined as the user `said`."""
    rows, before = Project.objects.filter(pk=project.pk), project.sequences
    # The first scan gives an empty project its sequences.
    is_open = bool(said.rules and rows.filter(scans=None).update(sequences=[]))
    try:
        yield
    finally:
        if is_open:
            rows.filter(scans=None).update(sequences=before)
        project.refresh_from_db(fields=["sequences", "sequence_sources"])
    if (said.rules or said.left_out) and project.scans.exists():
        names = {source.name.casefold() for source in found}
        stated = {
            usual_name(rule.name): [x if "*" in x and x.casefold() not in names else _digest(x) for x in rule.sources]
            for rule in said.rules
        }
        restated = {*map(_digest, said.left_out), *(source for each in stated.values() for source in each)}
        project.sequence_sources = {
            name: [x for x in project.sequence_sources.get(name, []) if x not in restated]
            + stated.get(usual_name(name), [])
            for name in (each.name for each in project.sequence_kinds)
        }
        project.save(update_fields=["sequence_sources"])
