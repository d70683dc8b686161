"""Every method of every route, as a stranger, as a member of another project, and in each role."""

import re
import tomllib
from pathlib import Path

import pytest
from django.apps import apps
from django.db import transaction
from rest_framework.test import APIClient

from annotator.administration.deleting import delete_project
from annotator.administration.settings_changes import change_settings, set_archived
from benchmarks.interfaces.routes import PARAMETER, endpoint_name, endpoints, path_of
from tests.factories import client_of

RULES = tomllib.loads(Path(__file__).with_name("rules.toml").read_text())
ALLOWED = {
    f"{method} {entry.partition(' ')[2]}": set(rule["who"])
    for rule in RULES["rule"]
    for entry in rule["may"]
    for method in entry.partition(" ")[0].split(",")
}


def private_endpoints(containing=""):
    return [found for found in endpoints() if endpoint_name(*found) in ALLOWED and containing in found[1]]


def gets_in(client, method, route, ids):
    """A complaint about the request's empty body counts as getting in. Whatever it changed is undone."""
    with transaction.atomic():
        response = client.generic(method, path_of(route, ids))
        transaction.set_rollback(True)
    return response.status_code not in (401, 403, 404) and not response.get("Location", "").startswith("/login/")


def test_every_endpoint_has_a_rule_and_every_rule_an_endpoint():
    assert {endpoint_name(*found) for found in endpoints()} == {*ALLOWED, *RULES["public"]}


@pytest.mark.parametrize("who", ["stranger", "outsider", "reader", "owner", "reviewer", "lead", "admin"])
def test_each_person_gets_in_exactly_where_the_rules_say(world, who):
    client = APIClient() if who == "stranger" else client_of(world.people[who])

    reached = {endpoint_name(*found) for found in private_endpoints() if gets_in(client, *found, world.ids)}

    assert reached == {name for name, people in ALLOWED.items() if who in people}


def test_a_projects_things_cannot_be_reached_through_another_projects_path(world):
    client, ids = client_of(world.people["outsider"]), world.ids | {"project_id": world.other_project}
    # A layer's name and a label's value mean that project's own.
    own = {"project_id", "layer", "value"}
    nested = [found for found in private_endpoints("project_id") if set(PARAMETER.findall(found[1])) - own]

    assert nested
    assert [found for found in nested if gets_in(client, *found, ids)] == []


def test_a_blinded_reader_gets_nothing_of_anothers_reading(world, project):
    change_settings(project, {"readers_per_scan": 2})
    client, ids = client_of(world.people["reader"]), world.ids
    scan = ids["scan_id"]

    assert [found for found in private_endpoints("reading_id") if gets_in(client, *found, ids)] == []
    assert client.get(f"/scans/{scan}/?reading={ids['reading_id']}").status_code == 404
    assert client.get(f"/api/scans/{scan}/readings/").json() == []
    start = client.get(f"/scans/{scan}/").context["start"]
    assert (start["readings"], start["other_reading"]) == ([], None)
    own = client.post(f"/api/scans/{scan}/readings/").json()
    assert own["ai_layers"] == client.get(f"/api/readings/{own['id']}/marks/").json()["slices"] == []


def test_an_archived_project_takes_no_request_that_could_change_it(world, project):
    set_archived(project, True)
    open_to = set()
    for who in ("owner", "lead", "admin"):
        client = client_of(world.people[who])
        for method, route in private_endpoints():
            name = endpoint_name(method, route)
            if who in ALLOWED[name] and re.search("(project|scan|reading|job)_id", route):
                with transaction.atomic():
                    response = client.generic(method, path_of(route, world.ids))
                    transaction.set_rollback(True)
                refused = response.status_code == 400 and "is archived" in response.text
                assert not (refused and method == "GET"), name
                open_to |= set() if refused or method == "GET" else {name}

    assert open_to == set(RULES["archived"])


def test_deleting_a_project_with_one_of_everything_leaves_no_row_of_it(world, project):
    delete_project(project, typed_name=project.name)

    left = {
        model.__name__
        for model in apps.get_models()
        if model.__module__.startswith("annotator.") and model.objects.exists()
    }
    elsewhere = {"Project", "ProjectLayer", "ProjectLabel", "Membership"}
    assert left - {"Identity"} == {"User", "Event", "Server", "DeletedProject", *elsewhere}
