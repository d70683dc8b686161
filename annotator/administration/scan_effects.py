"""What a change of layers or labels does to the scans that were finished."""

from dataclasses import dataclass
from typing import Self

from annotator.administration.layer_listing import list_unreviewed
from annotator.projects.models import Project
from annotator.scans.models import Scan
from annotator.wording import counted


@dataclass(frozen=True)
class FinishedScans:
    """The ids of the finished scans, and of those unreviewed by layer id and label value, with the name of that."""

    finished: set[int]
    unreviewed: dict[tuple[int, int | None], tuple[str, set[int]]]

    @classmethod
    def of(cls, project: Project) -> Self:
        finished = project.scans.filter(status=Scan.Status.FINISHED).values_list("pk", flat=True)
        unreviewed = {
            (project.layer(group["layer"]).id, group["value"]): (
                group["label"] or f"the layer {group['layer']}",
                {scan["id"] for scan in group["scans"]},
            )
            for group in list_unreviewed(project)
        }
        return cls(set(finished), unreviewed)

    def since(self, before: Self) -> tuple[dict[str, int], list[str]]:
        """The difference in numbers, and in words."""
        lost, gained = len(before.finished - self.finished), len(self.finished - before.finished)
        sentences, unreviewed = [], set()
        for key, (name, scans) in self.unreviewed.items():
            if new := scans - before.unreviewed.get(key, ("", set()))[1]:
                unreviewed |= new
                ways = "send them back to their readers" + (", or declare the label absent" if key[1] else "")
                sentences.append(
                    f"This leaves {counted(len(new), 'finished scan')} unreviewed for {name}. You can {ways}."
                )
        for count, word in ((lost, "fewer"), (gained, "more")):
            if count:
                sentences.append(f"The project then counts {counted(count, 'finished scan')} {word}.")
        return {"unreviewed_scans": len(unreviewed), "no_longer_finished": lost, "newly_finished": gained}, sentences
