"""Episodes, data sets, findings, labels and weights."""
