"""Reads a report's page and figures as a browser would."""

from html.parser import HTMLParser
from xml.etree import ElementTree


class Page(HTMLParser):
    """The page as a browser's parser sees it: its tags, and the text under each id."""

    def __init__(self, content):
        super().__init__()
        self.tags, self._open, self._texts = [], [("", "page")], {}
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag not in ("meta", "link", "img", "br"):
            self._open.append((tag, dict(attributes).get("id")))

    def handle_endtag(self, tag):
        self.handle_data(" " if tag in ("th", "td") else "")
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        for _, name in self._open:
            self._texts.setdefault(name, []).append(data)

    def text(self, name="page"):
        return " ".join("".join(self._texts[name]).split())

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def drawn_text(svg):
    return [
        node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    ]
