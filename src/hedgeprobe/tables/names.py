"""When two spellings are one name, for a column, a sheet or a variable."""

import unicodedata


def name_key(name: str) -> str:
    """What is left of a name when case, spacing and the way that accents are stored do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).lstrip("#% '")
