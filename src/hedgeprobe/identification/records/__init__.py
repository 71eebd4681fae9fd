"""Callers' data as one standardised log, and what is amiss with it."""
