"""All compiled code: one step per algorithm, and the drivers that loop over the steps."""
