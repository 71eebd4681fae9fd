"""The search that needs no orders: dead times, then members of every kind."""
