"""Background work, recorded in the database and carried out by Celery workers."""
