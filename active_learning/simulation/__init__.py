"""The simulated reader, and the effort that it counts."""
