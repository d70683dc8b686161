"""Estimating where a proposal is wrong, and choosing what readers correct."""
