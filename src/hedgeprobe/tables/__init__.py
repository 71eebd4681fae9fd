"""Files and dataframes to arrays, and back."""
