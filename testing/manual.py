"""Reads the examples of the manual, so that tests can run them as written."""

import re

from testing.programs import SOURCE


def examples(page, heading, language="toml"):
    """The fenced blocks of one language between a heading of docs/PAGE and the next heading."""
    found, is_within = [], False
    parts = r"(?ms)^```(\w*)\n(.*?)^```|^#+ ([^\n]*)"
    for kind, block, title in re.findall(parts, (SOURCE / "docs" / page).read_text()):
        if title:
            is_within = title == heading
        elif is_within and kind == language:
            found.append(block)
    assert found, f"docs/{page} has no {language} example under {heading!r}"
    return found
