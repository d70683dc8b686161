"""Training a layer's networks within a budget of time."""
