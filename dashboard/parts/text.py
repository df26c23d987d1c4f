"""Showing text literally. Streamlit's Markdown elements and labels alter text and fetch its images."""

import streamlit as st

from ragaudit.views.markup import Content, Tone, block, join, prose


def show(*content: Content) -> None:
    st.html(str(join(content)) or "<div></div>")


def show_text(text: str, *styles: str) -> None:
    show(block(text, "text", *styles))


def notice(message: str, tone: Tone = "info") -> None:
    show(block(prose(message), "notice", "text", tone))
