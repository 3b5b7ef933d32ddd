"""Turns the docstrings, which are written for `help()`, into Markdown."""

import re
import textwrap

import griffe

ENTRY = re.compile(r"^([a-zX_*][\w*]*(?:\([\w, ]*\))?(?:, [\w*]+)*): ", re.MULTILINE)


class AsMarkdown(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = "\n\n".join(map(as_markdown, obj.docstring.value.split("\n\n")))


def as_markdown(paragraph):
    """An example, a list of `name: meaning`, such a list indented under a title, or prose."""
    if paragraph.startswith(">>> "):
        return f"```pycon\n{paragraph}\n```"
    if ENTRY.match(paragraph):
        return ENTRY.sub(r"- `\1`: ", paragraph)
    title, _, rest = paragraph.partition("\n")
    if rest.startswith(" ") and ENTRY.match(entries := textwrap.dedent(rest)):
        return f"**{title}**\n\n{as_markdown(entries)}"
    return paragraph
