"""The experiments of the two Hedge papers, 2011 and 2014."""
