"""The command line: one file per command, each importing its job only when it runs."""
