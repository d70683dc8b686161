import click

from annotator.cli.support import open_installation
from annotator.jobs.kinds import Queue


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def serve(host: str, port: int) -> None:
    """Start the web server and the workers. Ctrl+C stops them all."""
    open_installation()
    from annotator.operations.serving import serve_everything

    serve_everything(host, port)


@click.command()
@click.argument("queue", type=click.Choice([queue.value for queue in Queue]))
def worker(queue: str) -> None:
    """Run one worker, for the jobs of QUEUE."""
    open_installation()
    from annotator.operations.workers import run_worker

    run_worker(Queue(queue))
