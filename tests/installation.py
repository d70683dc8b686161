from benchmarks.harness.installation import Installation, free_port  # noqa: F401
