"""The noise that drove a system, and its independent sources."""
