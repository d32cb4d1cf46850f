"""Messages that name options as their reader types them: as keywords, or as flags."""

import difflib
import logging
import os
import re
import shlex
from collections.abc import Container, Iterable
from typing import Any

log = logging.getLogger("basketry")

# Unicode non-characters, which set both spellings apart inside a message.
_BOTH = re.compile("\ufdd0(.*?)\ufdd1(.*?)\ufdd2", re.DOTALL)
_CONDITIONAL = re.compile("\ufdd3(!?)(\\w+)\ufdd4(.*?)\ufdd5", re.DOTALL)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
LISTED = 12
SEPARATOR_NAMES = {"\t": "tab", " ": "space"}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def either(python: str, command: str) -> str:
    return f"\ufdd0{python}\ufdd1{command}\ufdd2"


def named(option: str) -> str:
    """An option's name."""
    return either(option, flag(option))


def typed(**options: Any) -> str:
    """Options with values, ready to paste."""
    words = []
    if "separator" in options:
        options["separator"] = SEPARATOR_NAMES.get(options["separator"], options["separator"])
    for name, value in options.items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        else:
            values = value if isinstance(value, list) else [value]
            words += [f"{flag(name)} {_argument(str(each))}" for each in values]
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return either(keywords, printable(" ".join(words)))


def _argument(text: str) -> str:
    """SQL reads better in double quotes, where a shell leaves it alone there."""
    if os.name == "nt":
        return _windows_argument(text)
    if "'" in text and not set(text) & set("$`\\!"):
        return '"' + text.replace('"', '\\"') + '"'
    return shlex.quote(text)


def _windows_argument(text: str) -> str:
    """Double quotes suit both shells, but PowerShell runs what follows a $ inside them."""
    if re.fullmatch(r"[\w=:./-]+", text):
        return text
    if set(text) & set("$`\u201c\u201d\u201e"):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", text).replace('"', '""') + '"'


def if_given(option: str, text: str) -> str:
    """A part of a message that holds only if an option was given, or with `!` if it was not."""
    return f"\ufdd3{option}\ufdd4{text}\ufdd5"


def fitted(message: str, given: Container[str] = ("min_support",)) -> str:
    return _CONDITIONAL.sub(lambda part: part[3] * ((part[2] in given) != bool(part[1])), message)


def ways_to_less(*narrowing: str) -> str:
    """Advice for too large an answer. It names a threshold only if that was given."""
    thresholds = (if_given(n, f"raise {named(n)}, or ") for n in ("min_support", "min_count"))
    best = if_given("!top", f" or {typed(top=1000)}") + if_given(
        "top", f" or a lower {named('top')}"
    )
    return f"To get less, {''.join(thresholds)}give {', '.join(narrowing)}{best}."


def for_python(message: str) -> str:
    return _BOTH.sub(r"\1", fitted(message))


def for_command(message: str) -> str:
    return _BOTH.sub(r"\2", fitted(message))


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that no terminal obeys them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(message: str) -> None:
    """Tell the user. Notes reach standard error unless the `basketry` logger is configured."""
    log.warning(for_python(message), extra={"for_command": for_command(message)})


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(values: Iterable[Any]) -> str:
    shown = [repr(value) for value in values]
    more = f" and {len(shown) - LISTED:,} more" if len(shown) > LISTED else ""
    return ", ".join(shown[:LISTED]) + more


def suggestion(wrong: str, names: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence with the nearest names, or nothing."""
    known = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(wrong.casefold(), known, 3, cutoff)
    return f" Did you mean {' or '.join(repr(known[n]) for n in nearest)}?" if nearest else ""


def choices(ways: Iterable[tuple[str, str]]) -> str:
    """Options to add, the likeliest first, each with the case in which it is right."""
    return " Add" + "".join(f"\n  {options}  if {case}" for options, case in dict(ways).items())


def folded(name: str) -> str:
    """A column's or a sheet's name, without the case and spacing that do not tell it apart."""
    return " ".join(name.split()).casefold()


def size_in_words(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} bytes"
