"""MkDocs hooks. A link is relative, as in the repository, and the site carries what it leads to.

A file or folder outside docs/ becomes a page under repository/.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).resolve().parents[1]
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
CARRIED = "repository/"


def on_files(files, config):
    pages = list(files.documentation_pages())
    for page in pages:  # Grows, because a carried page may have links of its own.
        for link in LINK.findall(page.content_string):
            target = _target(page, link)
            if target.exists() and not target.is_relative_to(DOCS):
                uri = _uri(target)
                if uri not in files.src_uris:
                    pages.append(File.generated(config, uri, content=_as_page(target)))
                    files.append(pages[-1])


def on_page_markdown(markdown, page, **_):
    def in_site(link):
        uri = _uri(_target(page.file, link[0]))
        return Path(os.path.relpath(uri, Path(page.file.src_uri).parent)).as_posix()

    return LINK.sub(in_site, markdown)


def _target(page, link):
    source = DOCS / page.src_uri
    if page.src_uri.startswith(CARRIED):
        source = DOCS.parent / page.src_uri.removeprefix(CARRIED)
    return (source.parent / link).resolve()


def _uri(path):
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"{CARRIED}{path.relative_to(DOCS.parent).as_posix()}.md"


def _as_page(path):
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    title = f"# {path.relative_to(DOCS.parent).as_posix()}\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.glob("[!._]*"))
        return title + "".join(f"- [{name}]({path.name}/{name})\n" for name in names)
    return f"{title}````{path.suffix[1:]}\n{path.read_text(encoding='utf-8')}\n````\n"
