"""Choosing the next input of an experiment."""
