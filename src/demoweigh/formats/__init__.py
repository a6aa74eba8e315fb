"""On-disk formats: one module each, reader beside writer."""
