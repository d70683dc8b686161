"""What a lead changes in a project: its settings, layers and labels, and what is deleted from it."""
