"""Links to other states of a page. They are real addresses, and a plain click does not reload the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import TypeVar
from urllib.parse import urlencode

import streamlit as st
from markupsafe import Markup

from dashboard.parts import address
from ragaudit.views.markup import Content, block, join

T = TypeVar("T")

# Streamlit runs the page again when the browser goes Back, and so also when it is told that it did.
_FOLLOW = """<div class="ra-unseen"></div><script>
window.raFollow ??= !addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const row = getSelection().isCollapsed ? event.target.closest(".ra-choices tr") : null;
  const link = event.target.closest("a.ra-link") ?? row?.querySelector("a.ra-opens");
  if (!link) return;
  event.preventDefault();
  history.pushState(history.state, "", link.href);
  dispatchEvent(new PopStateEvent("popstate", {state: history.state}));
});
</script>"""


def follow_links() -> None:
    st.html(_FOLLOW, unsafe_allow_javascript=True)


@dataclass(frozen=True)
class Links:
    """`here` is the page's address, with what it chose by default. `page` leads to another one."""

    here: dict[str, address.Value]
    page: str = ""

    def to(self, content: Content, *styles: str, **changes: address.Value) -> Markup:
        query = urlencode({name: each for name, each in (self.here | changes).items() if each}, doseq=True)
        classes = " ".join(f"ra-{style}" for style in ("link", *styles))
        return Markup('<a class="{}" href="{}?{}">{}</a>').format(classes, self.page, query, join(content))

    def page_of(self, items: Sequence[T], size: int, name: str, start: int = 0) -> tuple[Sequence[T], Markup]:
        """The page that `name` asks for, or else the one with item `start`, and links to the next ones."""
        asked, last = address.read(name), max(1, ceil(len(items) / size))
        number = min(max(1, int(asked)), last) if asked.isdecimal() and len(asked) < 9 else start // size + 1
        shown = items[(number - 1) * size : number * size]
        first = (number - 1) * size + 1
        parts = [
            block(f"{first:,} to {first + len(shown) - 1:,} of {len(items):,}", "muted", tag="span"),
            self.to("← Previous page", **{name: str(number - 1)}) if number > 1 else "",
            self.to("Next page →", **{name: str(number + 1)}) if number < last else "",
        ]
        return shown, block(parts, "bar") if last > 1 else Markup()
