"""Thin adapters to neighbouring packages, each of which is an optional extra."""
