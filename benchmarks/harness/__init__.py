"""Real installations and services, started afresh on loopback, for the benchmarks and the tests."""
