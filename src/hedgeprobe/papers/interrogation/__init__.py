"""The experiments of Póczos and Lőrincz (2009)."""
