"""`python -m annotator.operations.worker_process QUEUE`: one worker, once the database has been migrated."""

import os
import sys

from annotator.command_line import set_up_django
from annotator.jobs.kinds import Queue

# Niceness yields to other people's programs too: beside one busy process, 2 leaves 39% of a core and 10 leaves 10%.
# So what a reader waits for is hardly niced.
NICENESS = {
    Queue.INTERACTIVE: 0,
    Queue.ADAPTATION: 1,
    Queue.IMPORTS: 2,
    Queue.PROPOSALS: 2,
    Queue.EXPORTS: 5,
    Queue.REPORTS: 7,
    Queue.TRAINING: 10,
}

if __name__ == "__main__":
    queue = Queue(sys.argv[1])
    os.nice(NICENESS[queue])  # Before loading Django, or the workers would hold up the web server's first page.
    set_up_django()
    from annotator.operations.workers import run_worker

    run_worker(queue)
