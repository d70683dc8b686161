"""How much of the lungs is diseased, read off the masks."""
