"""Random changes of labels among random saves, against a plain model of what each slice's reader looked for."""

import random
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pytest

from annotator.administration import layer_requests as ask
from annotator.annotation.finishing import finish_reading, reopen_reading
from annotator.annotation.readings import open_reading
from annotator.annotation.revisions import SliceEdit, save_revision
from annotator.annotation.truth import truth_mask, truths
from annotator.scans.models import Scan
from imaging.errors import InputError
from imaging.masks import IGNORE, confirm, pack_slice
from tests.teamwork import SHAPE, add_tiny_scans


@dataclass
class Saved:
    """Each label that has ever existed is a finding of its own here, and a merge only groups them."""

    voxels: np.ndarray
    looked_for: set


@dataclass
class World:
    project: object
    reader: object
    scans: list
    chance: random.Random
    group: dict = field(default_factory=lambda: {1: 1, 2: 2, 3: 3})
    retired: set = field(default_factory=set)
    saved: dict = field(default_factory=dict)
    declared: dict = field(default_factory=dict)

    @property
    def findings(self):
        return {finding for finding, label in self.group.items() if label not in self.retired}

    def any_label(self):
        return self.chance.choice(sorted(set(self.group.values()) - self.retired))

    def change(self, change, value=None, **body):
        return ask.carry_out(change, body, self.project, "lesions", value)

    def add(self):
        value = len(self.group) + 1
        self.change(ask.AddLabel, name=f"Label {value}")
        self.group[value] = value

    def merge(self):
        value, into = self.any_label(), self.any_label()
        self.change(ask.MergeLabel, value, into=into)
        self.group = {finding: into if label == value else label for finding, label in self.group.items()}

    def retire(self):
        value = self.any_label()
        self.change(ask.ChangeLabel, value, retired=True)
        self.retired.add(value)

    def restore(self):
        for value in sorted(self.retired)[:1]:
            self.change(ask.ChangeLabel, value, retired=False)
            self.retired.remove(value)

    def declare(self):
        value, scan = self.any_label(), self.chance.choice(self.scans)
        if "from 1 scan" in self.change(ask.DeclareAbsent, value, scans=[scan])["summary"]:
            self.declared.setdefault(scan, set()).update(each for each in self.group if self.group[each] == value)

    def send_back(self):
        self.change(ask.SendBack, all=True)

    def save(self):
        scan, indices = self.chance.choice(self.scans), self.chance.choice([[0], [1], [0, 1], [0, 1]])
        reading, edits = open_reading(Scan.objects.get(pk=scan), self.reader), []
        reopen_reading(reading)
        for index in indices:
            voxels = np.zeros(SHAPE[1:], dtype=np.uint8)
            voxels[0, :2] = self.any_label(), self.any_label()
            edits.append(SliceEdit("lesions", index, pack_slice(confirm(voxels))))
            self.saved[scan, index] = Saved(voxels, self.findings)
        save_revision(reading, edits, based_on=reading.head, seen=indices, author=self.reader)
        finish_reading(reading, layers=[reading.scan.project.layer("lesions")])

    def check(self):
        self.project.refresh_from_db()
        layer = self.project.layer("lesions")
        masks = {part.scan_id: truth_mask(part, layer) for part in truths(self.project, layer)}
        finished = set(self.project.scans.filter(status=Scan.Status.FINISHED).values_list("pk", flat=True))
        for (scan, index), saved in self.saved.items():
            truth = masks[scan][index]
            drawn = [self.group[value] if value in self.findings else 0 for value in saved.voxels[0, :2]]
            assert [0 if value == IGNORE else value for value in truth[0, :2]] == drawn
            if self.findings <= saved.looked_for:
                assert not (truth == IGNORE).any()
            elif not self.findings <= saved.looked_for | self.declared.get(scan, set()):
                assert not (truth == 0).any()
                assert scan not in finished


@pytest.mark.parametrize("seed", range(8))
def test_background_never_stands_for_a_label_that_nobody_looked_for_or_declared_absent(project, lead, seed):
    world = World(project, lead, [scan.pk for scan in add_tiny_scans(project, 2)], random.Random(seed))
    steps = [world.add, world.merge, world.retire, world.restore, world.declare, world.send_back, world.save]

    for step in world.chance.choices(steps, weights=[2, 1, 2, 2, 3, 1, 5], k=40):
        with suppress(InputError):  # Such as retiring the last label, or finishing with a slice left.
            step()
        world.check()

    assert world.saved
