"""Small pieces of the lines that commands print."""


def printable(text: str) -> str:
    """A user's text with its control characters spelled out, so a terminal only shows them."""
    return text if text.isprintable() else repr(text)[1:-1]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
