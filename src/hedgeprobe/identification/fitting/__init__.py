"""From a record to a fit, with fixed orders or by the bank, and its trial on held-out rows."""
