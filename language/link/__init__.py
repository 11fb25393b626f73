"""Finds a term's concept."""
