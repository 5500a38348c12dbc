"""Scanned text is untrusted."""

import unicodedata

JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of many scripts


def printable(text: str) -> str:
    """On one line, with every control, bidirectional and separator character spelt out."""

    def is_harmless(character: str) -> bool:
        return unicodedata.category(character) not in ("Cc", "Cf", "Cs", "Zl", "Zp") or character in JOINERS

    return "".join(character if is_harmless(character) else ascii(character)[1:-1] for character in text)
