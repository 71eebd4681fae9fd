"""Combining that carries on from a state file, night after night.

job       one night, from table to saved state
terms     the settings and experts, held against the stored ones
ledger    each series' recent rows
shelves   those rows in the state file
intake    tonight's table and the stored rows of its series, a shelf at a time
matching  which of tonight's rows the ledger already has
merging   what tonight's rows add to the ledger
learning  the forecasts to issue, the outcomes to learn and the rows to let go
answers   what the ledger says of tonight's rows
result    what the caller gets
"""
