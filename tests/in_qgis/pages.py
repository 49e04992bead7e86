"""Reading a report as a browser would."""

from html.parser import HTMLParser
from pathlib import Path

MARKUP = '<img src=x onerror=alert(1)> & "co" \''


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.rows, self.text, self._in_cell = [], set(), [], "", False
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        data = data.replace("\N{NO-BREAK SPACE}", " ")
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    @property
    def stands_alone(self):
        return not ({"script", "img", "link"} & set(self.tags) or {"src", "href", "onerror"} & self.attributes)

    def row(self, first_cell):
        return next(row for row in self.rows if row[0] == first_cell)
