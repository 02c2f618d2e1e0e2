"""The library's messages name options of the command. This renders them as Python's keywords."""

from __future__ import annotations

import re

# Options without a value. Any other option --some-name becomes the keyword some_name.
_SWITCHES = {
    "header": "header=True",
    "no-header": "header=False",
    "classify": "classify=True",
    "regress": "classify=False",
    "keep-outliers": "keep_outliers=True",
    "in-time-order": "in_time_order=True",
    "linear": "linear=True",
    "dynamic": "fit_dynamic",
}
_KEYWORDS = {"target": "y", "from": "initial_net"}
_OPTION_PATTERN = re.compile(
    r'"[^"]*"'  # the user's text, which is left as it is
    r"|(?<=pass )--(?P<text_option>missing|encoding) (?P<text>[^\s\"]+?)(?=[,;]? |$)"
    r"|(?<![^\s(])--(?P<name>[a-z]+(?:-[a-z]+)*)(?![\w/-])"
    r"""(?: (?:(?P<literal>"[^"]*"|'[^']*'|\d+\b|[A-Z]+\b)|(?P<mark>[,.;|])(?![^\s)])))?"""
)


def _render_option(match: re.Match[str]) -> str:
    name = match["name"]
    if match["text_option"]:
        return f'{match["text_option"]}="{match["text"]}"'
    if name is None:
        return match[0]
    if name in _SWITCHES:
        return _SWITCHES[name] + match[0].removeprefix(f"--{name}")
    value = f'"{match["mark"]}"' if match["mark"] else match["literal"] or ""
    return f"{_KEYWORDS.get(name, name.replace('-', '_'))}={value}"


def render_options(message: str) -> str:
    """Returns `message` with, for example, header_line=3 in place of --header-line 3."""
    return _OPTION_PATTERN.sub(_render_option, message)
