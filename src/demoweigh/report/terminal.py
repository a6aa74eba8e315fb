"""Text from the data, made safe to print."""


def printable(text: str) -> str:
    """Ids, names and paths must not steer the terminal, so control characters are spelt out."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)
