import click

from annotator.command_line import open_installation, print_result
from annotator.jobs.commands import run_here


@click.command()
def demo() -> None:
    """Create a project of synthetic phantoms."""
    open_installation()
    from annotator.demo.services import record_demo

    print_result(run_here(record_demo(lead=None)), as_json=False)
