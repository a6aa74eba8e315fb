"""Terminal, JSON and HTML output. Computes nothing."""
