"""Which files in a folder distopt can show that it wrote. It replaces and removes no others.

A record lists each file's digest, so one that a user has edited is the user's from then on.
Journals prove themselves by their content.
"""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping

from distopt.engine.journal.files import SEGMENT, is_segment
from distopt.errors import InputError
from distopt.results import layout
from distopt.storage import Folder

RECORD = ".written"

OWN_PAGE = " · distopt</title>".encode()
_FIGURE_LINK = re.compile(r'<a href="(figures/\w+\.(?:png|svg))">')


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def ours(folder: Folder) -> dict[str, str]:
    """The digest of each file that distopt wrote and that nobody has changed since."""
    present = set(folder.names())
    if RECORD in present:
        lines = folder.read(RECORD).decode(errors="replace").splitlines()
        recorded = {(name, known) for known, _, name in (line.partition("  ") for line in lines)}
    else:
        recorded = {(name, "") for name in _named_without_a_record(folder, present)}
    found = {}
    for name in present & {name for name, _ in recorded} | set(filter(SEGMENT.fullmatch, present)):
        content = folder.read(name)
        now = digest(content)
        if recorded & {(name, now), (name, "")} or is_segment(name, content):
            found[name] = now
    return dict(sorted(found.items()))


def check_free(folder: Folder, names: Collection[str]) -> dict[str, str]:
    """Refuses if one of `names` is a user's file. Returns `ours`."""
    own = ours(folder)
    if taken := [name for name in folder.names() if name in names and name not in own]:
        raise InputError(
            f"{folder} holds {', '.join(taken)}, which distopt did not write, or which has been "
            "changed since. Move or remove what is in the way, and repeat the command"
        )
    return own


def replace(
    folder: Folder,
    files: Mapping[str, bytes],
    outdates: Callable[[str], bool] = lambda name: False,
) -> None:
    """Writes `files`, and only then removes those of distopt's other files that they outdate."""
    before = check_free(folder, files)
    outdated = [name for name in before if name not in files and outdates(name)]
    after = {name: before[name] for name in before if name not in outdated}
    after |= {name: digest(content) for name, content in files.items()}
    # A crash may leave some old files and some new, so for now the record vouches for both.
    both = _record([*before.items(), *after.items()])
    folder.write(both | dict(files), replacing=layout.SUMMARY if layout.SUMMARY in files else None)
    folder.delete(outdated)
    folder.write(_record(after.items()))


def _record(entries: Collection[tuple[str, str]]) -> dict[str, bytes]:
    """In the form that `sha256sum --check` reads."""
    lines = {f"{known}  {name}\n" for name, known in entries if not SEGMENT.fullmatch(name)}
    return {RECORD: "".join(sorted(lines)).encode()}


def _named_without_a_record(folder: Folder, present: set[str]) -> list[str]:
    """Format 1 kept no record. Its summary names its models, and its page links to its figures."""
    names = [layout.LEADERBOARD] if layout.BATCH_MARK in present else []
    for name in present & {layout.REPORT, layout.INDEX}:
        if OWN_PAGE in (page := folder.read(name)):
            names += [name, *_FIGURE_LINK.findall(page.decode(errors="replace"))]
    with contextlib.suppress(ValueError, LookupError, TypeError):
        match json.loads(folder.read(layout.SUMMARY)) if layout.SUMMARY in present else None:
            case {"format": 1 | 2 as version, "header": {"identity": _}, "leaderboard": rows}:
                families = [row["model"] for row in rows if not row["baseline"]]
                names += [layout.model_file(name) for name in families if name != "blend"]
                names += [*layout.ALWAYS_STORED, *[layout.PREPROCESSOR] * (version == 1)]
    return names
