"""`contourloop project`."""

import click

from annotator.command_line import json_option, open_installation, print_result, project_option
from annotator.projects.commands import open_project
from annotator.wording import counted


@click.group()
def project() -> None:
    """List, change, archive, leave and delete projects."""


@project.command("list")
@click.option("--archived", is_flag=True, help="The archived projects, instead of the others.")
@json_option
def list_(archived: bool, as_json: bool) -> None:
    """List the projects."""
    open_installation()
    from django.db.models import Count

    from annotator.projects.models import Project

    rows = Project.objects.filter(archived=archived).values_list("pk", "name").annotate(Count("scans")).order_by("name")
    projects = [{"id": pk, "name": name, "scans": scans} for pk, name, scans in rows]
    summary = "\n".join(f"{name}: {counted(scans, 'scan')}" for _, name, scans in rows) or "There are none."
    print_result({"projects": projects, "summary": summary}, as_json=as_json)


@project.command()
@click.argument("name", metavar="NEW_NAME")
@project_option
@json_option
def rename(name: str, project_name: str, as_json: bool) -> None:
    """Rename a project."""
    old = open_project(project_name)
    from annotator.administration.settings_changes import change_settings
    from annotator.projects.services import check_name

    new = change_settings(old, {"name": check_name(name, of=old)})
    print_result({"name": new.name, "summary": f"Renamed {old.name!r} to {new.name!r}."}, as_json=as_json)


@project.command()
@click.argument("purpose", type=click.Choice(["model", "cohort"], case_sensitive=False))
@project_option
@json_option
def purpose(purpose: str, project_name: str, as_json: bool) -> None:
    """Say whether a project trains and tests a model, or measures a cohort."""
    found = open_project(project_name)
    from annotator.administration.settings_changes import change_settings

    change_settings(found, {"assist_held_out": purpose == "cohort"})
    how = "whole, with AI help" if purpose == "cohort" else "on a sample of slices, unaided"
    print_result({"purpose": purpose, "summary": f"Validation and test patients are read {how}."}, as_json=as_json)


def change_archived(project_name: str, archived: bool, as_json: bool) -> None:
    found = open_project(project_name)
    from annotator.administration.settings_changes import set_archived

    print_result({"archived": archived, "summary": set_archived(found, archived)}, as_json=as_json)


@project.command()
@project_option
@json_option
def archive(project_name: str, as_json: bool) -> None:
    """Keep a project as it is. It can still be read, exported and reported on."""
    change_archived(project_name, True, as_json)


@project.command()
@project_option
@json_option
def unarchive(project_name: str, as_json: bool) -> None:
    """Let an archived project change again."""
    change_archived(project_name, False, as_json)


@project.command()
@project_option
@click.option("--user", "username", required=True, metavar="NAME", help="The member who leaves.")
@json_option
def leave(project_name: str, username: str, as_json: bool) -> None:
    """Take a member out of a project. Their readings stay."""
    found = open_project(project_name)
    from annotator.teams import members

    print_result({"summary": members.leave(found, username)}, as_json=as_json)


@project.command()
@project_option
@click.option("--confirm", metavar="NAME", help="The project's name again, instead of typing it when asked.")
@json_option
def delete(project_name: str, confirm: str | None, as_json: bool) -> None:
    """Delete a project for good, with its scans, masks, models, exports and simulated studies."""
    found = open_project(project_name)
    from annotator.administration.deleting import delete_project
    from annotator.administration.erasing import erase_deleted_projects

    if confirm is None:
        what = f"{found.name} and its {counted(found.scans.count(), 'scan')}"
        confirm = click.prompt(f"This deletes {what} for good. Type the project's name to go on", err=True)
    summary = delete_project(found, typed_name=confirm)
    erase_deleted_projects()
    print_result({"summary": summary}, as_json=as_json)
