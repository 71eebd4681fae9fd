"""Combining forecasts: one file per rule, the guards around them, and the driver that follows a schedule."""
