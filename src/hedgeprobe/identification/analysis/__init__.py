"""What a fit says: runs on new data, responses, and state-space forms."""
