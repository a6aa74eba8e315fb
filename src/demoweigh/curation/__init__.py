"""Export of a curated data set."""
