"""Keep users' text from acting on a terminal."""

import re

# Every control character but the tab and the line feed, and the marks that reverse the direction of text.
CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def visible(text: str) -> str:
    """Text with its control characters spelt out, as \\x1b."""
    return re.sub(CONTROLS, lambda match: match[0].encode("unicode_escape").decode(), text)
