"""Small pieces of the text that commands print and write."""

# A spreadsheet would run a cell that starts so. It is written after an apostrophe, which the file
# readers take off again.
FORMULA = r"^[=+\-@\t\r']"


def printable(text: str) -> str:
    """A user's text with its control characters spelled out, so a terminal only shows them."""
    return text if text.isprintable() else repr(text)[1:-1]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
