"""Telling a URI from a path, and showing one without its secrets."""

import re


def is_uri(name: str) -> bool:
    return re.match(r"(jdbc:)?[a-zA-Z][a-zA-Z0-9+.-]+://", name) is not None


def without_secrets(name: str) -> str:
    """A path as it is, or a URI without its credentials and settings.

    A password may hold any character, so all from `user:` to the last @ goes.
    """
    secrets = r"(?<=://)(?:[^/:@]*:(?!\d+/[^@]*\?).*|[^/]*)@|\?.*=.*"
    name = re.sub(secrets, "", name, flags=re.DOTALL) if is_uri(name) else name
    return re.sub(r"(?is)\b(password|pwd)\s*=.*", r"\1=***", name)  # a connection string
