"""Finds the terms in a note."""
