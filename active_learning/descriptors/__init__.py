"""The texture descriptors that classifiers compare, for patches and whole pictures."""
