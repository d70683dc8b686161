"""`python -m annotator.operations.worker_process QUEUE`: one worker, once the database has been migrated."""

import os
import sys

from annotator.command_line import set_up_django
from annotator.jobs.kinds import Queue

# The operating system favours the reader's clicks and saves over everything that can wait.
NICENESS = {
    Queue.INTERACTIVE: 0,
    Queue.ADAPTATION: 3,
    Queue.IMPORTS: 5,
    Queue.EXPORTS: 10,
    Queue.PROPOSALS: 10,
    Queue.TRAINING: 15,
}

if __name__ == "__main__":
    queue = Queue(sys.argv[1])
    os.nice(NICENESS[queue])  # Before loading Django, or the workers would hold up the web server's first page.
    set_up_django()
    from annotator.operations.workers import run_worker

    run_worker(queue)
