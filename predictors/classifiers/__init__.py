"""Classifiers of patients, learnt from the user's labels."""
