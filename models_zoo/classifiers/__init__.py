"""Classifiers of whole pictures: frozen networks, small networks and classical learners."""
