"""Pairwise alignment."""
