"""Reads a written page back, without a browser."""

from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.pieces, self.in_cell = [], [], [], False
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(" ".join(self.pieces).split())
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        elif tag in ("th", "td"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag != "table"

    def handle_data(self, data):
        self.pieces.append(data)
        if self.in_cell:
            self.rows[-1][-1] += data

    def row(self, heading):
        return next(row[1:] for row in self.rows if row[0].startswith(heading))

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]
