import subprocess
import sys

import pytest

from annotator.audit.models import Event


def test_labels_change_by_command(command, project, readings):
    lesions = ("--layer", "lesions")
    assert command("label", "add", "Cavity", *lesions, "--dry-run")["unreviewed_scans"] == 3
    assert command("label", "unreviewed")["unreviewed"] == []

    assert command("label", "add", "Cavity", *lesions)["no_longer_finished"] == 3
    assert command("label", "absent", "cavity", *lesions, "--scan", "case-0")["newly_finished"] == 1
    assert command("label", "unreviewed")["summary"] == "lesions, Cavity: case-1, case-2"
    assert "readers of 2 scans" in command("layer", "send-back", "lesions", "--all")["summary"]
    assert "(DCM 112120) to none" in command("label", "change", "1", *lesions, "--name", "Nodule")["summary"]
    command("label", "change", "Consolidation", *lesions, "--name", "Dense", "--role", "consolidation")
    command("label", "retire", "Dense", *lesions)
    command("label", "restore", "Dense", *lesions)
    command("label", "merge", "Pleural effusion", "--into", "Dense", *lesions)
    command("label", "order", "Cavity", "2", "Nodule", *lesions)

    project.refresh_from_db()
    labels = [(label.value, label.name, label.role) for label in project.layer("lesions").labels]
    assert labels == [(4, "Cavity", ""), (2, "Dense", "consolidation"), (1, "Nodule", "")]
    assert "merged into 2" in command("layer", "list")["summary"]
    assert Event.objects.filter(project=project, scan=None, source="command").count() == 9


def test_layers_change_by_command(command, project):
    command("layer", "add", "liver", "--label", "Left lobe", "--label", "Right lobe")
    command("layer", "change", "lesions", "--name", "tumours", "--recipe", "general", "--within", "liver")
    command("layer", "retire", "lungs")
    command("layer", "order", "liver", "tumours")
    command("layer", "restore", "lungs")

    project.refresh_from_db()
    assert [(layer.name, layer.recipe.name, layer.within) for layer in project.layers if layer.name != "lungs"] == [
        ("liver", "general", ""),
        ("tumours", "general", "liver"),
    ]
    assert len({label.color for label in project.layer("liver").labels + project.layer("lungs").labels}) == 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("label", "add", "A", "--layer", "lesions", "--role", "tumour"), "no coded meaning 'tumour'"),
        (("label", "retire", "Mass", "--layer", "lesions"), "it has 1 Ground glass, 2 Consolidation"),
        (("label", "absent", "1", "--layer", "lesions"), "either some scans, or all"),
        (("label", "absent", "1", "--layer", "lesions", "--scan", "x"), "no scan 'x'"),
        (("layer", "add", "Liver", "--label", "Liver"), "lower-case"),
        (("layer", "add", "liver", "--label", "A", "--label", "a"), "Each name may be used once"),
        (("project", "rename", " "), "1 to 100 characters"),
    ],
)
def test_a_command_refuses_what_the_api_does(command, words, cause):
    assert cause in command(*words, fails=True)


def test_help_does_not_wait_for_django():
    script = (
        "import sys; from annotator.cli import main\n"
        "for group in ('layer', 'label', 'project'): main([group, '--help'], standalone_mode=False)\n"
        "assert not {'django', 'numpy'} & set(sys.modules)"
    )

    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
