"""Cohorts: their criteria, evidence, evaluation, review and tables."""
