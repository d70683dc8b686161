"""The `contourloop` command. Each app keeps its own commands, in a module that is quick to import."""

from pkgutil import resolve_name
from typing import Any

import click

from imaging.errors import InputError

COMMANDS = {
    "serve": "annotator.operations.commands:serve",
    "inspect": "annotator.imports.commands:inspect",
    "import": "annotator.imports.commands:import_",
    "project": "annotator.administration.project_commands:project",
    "layer": "annotator.administration.layer_commands:layer",
    "label": "annotator.administration.layer_commands:label",
    "train": "annotator.iterations.commands:train",
    "segment": "annotator.iterations.commands:segment",
    "model": "annotator.iterations.model_commands:model",
    "compare": "annotator.reports.comparison.commands:compare",
    "export": "annotator.exports.commands:export",
    "simulate": "annotator.assist.commands:simulate",
    "report": "annotator.reports.commands:report",
    "study": "annotator.reports.commands:study",
    "classify": "annotator.diagnosis.commands:classify",
    "burden": "annotator.diagnosis.commands:burden",
    "demo": "annotator.demo.commands:demo",
    "worker": "annotator.operations.commands:worker",
    "backup": "annotator.operations.commands:backup",
    "restore": "annotator.operations.commands:restore",
    "verify": "annotator.operations.commands:verify",
    "reset-password": "annotator.accounts.commands:reset_password",
    "rename-issuer": "annotator.accounts.commands:rename_issuer",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return resolve_name(COMMANDS[cmd_name]) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            from annotator.outages import explain_outage

            if cause := explain_outage(error, naming_disk=True):
                raise click.ClickException(cause) from error
            if isinstance(error, OSError):
                raise click.ClickException(str(error)) from error
            raise


@click.group(cls=Commands)
@click.version_option(package_name="contourloop")
def main() -> None:
    """Turn CT and MR into ground-truth masks. A research tool, not a medical device."""
