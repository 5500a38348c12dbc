"""Cameras' addresses, which hold passwords."""

import re
from urllib.parse import quote

HOST = r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?(?=[/?]|$)"
ESCAPES = "in a password, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25"


def is_url(source: object) -> bool:
    """A mistyped one counts, so that its password is not shown as the name of a missing file."""
    return isinstance(source, str) and bool(re.match(r"\s*[a-zA-Z][\w+.-]+(:/|//.*:.*@)", source))


def is_camera(source: object) -> bool:
    return isinstance(source, int) or is_url(source) or str(source).startswith("/dev/v")


def without_secrets(url: str) -> str:
    """Cameras take credentials before the host, and some in the query or the path."""
    url = re.sub(r"(/+).*@", r"\1***@", url, count=1)
    return re.sub(r"(?i)((?:pass\w*|pwd|pw|pas|token|key|secret|auth\w*|sig\w*)=)[^&;]*", r"\1***", url)


def escaped(url: str) -> str:
    """With its credentials as FFmpeg needs them. They end at the first `@` that a whole host follows.

    What is a valid URL as it stands keeps its meaning, escapes included.
    """
    if not (parts := re.match(rf"(.*?://)(?:{HOST}|(.*?)(@{HOST}.*))", url)) or not parts[2]:
        return url
    credentials = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", parts[2])
    return parts[1] + quote(credentials, safe="%:!$&'()*+,;=", errors="surrogateescape") + parts[3]


def is_ambiguous(url: str) -> bool:
    """Whether a password in it may have been meant otherwise than it is taken."""
    return bool(re.search(r"#|%[0-9A-Fa-f]{2}", url) or re.search(r"://.*[/?].*@", url))
