"""The Django project: pages, API, jobs and the command line."""
