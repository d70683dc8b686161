"""The figures on a project's dashboard. Each takes a fixed number of queries."""
