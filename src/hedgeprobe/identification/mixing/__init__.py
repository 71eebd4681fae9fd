"""Members run together, and their weights: from held-out errors, and online."""
