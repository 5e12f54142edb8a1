"""How a result prints: as text, or as HTML in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from groundswell.support.text import paragraph, printable

Facts = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Summary:
    """A title, labelled facts, a table whose first row is its header, and remarks."""

    title: str
    facts: Facts = ()
    table: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """They stand alone, under the title."""

    def text(self) -> str:
        lines = [printable(self.title), *(paragraph(one, "  ! ", "    ") for one in self.warnings)]
        indent = max((len(printable(label)) for label, _ in self.facts), default=0) + 4
        for label, fact in self.facts:
            lines.append(paragraph(fact, f"  {printable(label)}".ljust(indent), " " * indent))
        rows = [[printable(cell) for cell in row] for row in self.table]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for first, *rest in rows:
            cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
            lines.append(("  " + "  ".join(cells)).rstrip())
        lines += [paragraph(note, "  - ", "    ") for note in self.notes]
        return "\n".join(lines)

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        facts = "".join(row("td", fact) for fact in self.facts)
        table = "".join(row("td" if position else "th", cells) for position, cells in enumerate(self.table))
        tables = "".join(f"<table>{rows}</table>" for rows in (facts, table) if rows)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        top = "".join(f"<p><b>{escape(line)}</b></p>" for line in (self.title, *self.warnings))
        # The classes keep a notebook from reading dollar signs in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{top}{tables}{notes}</div>'
