"""Addresses and requests as people type them."""

from datetime import date

import pytest

from ragaudit.errors import RagauditError
from tests.support.application import run_system


def test_a_date_and_a_filtered_list_are_sent_as_json(bare, app):
    words = "{{ question.split() | map('upper') }}"
    run_system(bare, app.system(request={"question": words, "since": date(2031, 4, 1)}))
    assert app.asked[0].body == {"question": ["QUESTION", "0?"], "since": "2031-04-01"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"url": "http://127.0.0.1:80000/ask"}, "is no address"),
        ({"url": "http://127.0.0.1:80000/ask", "version": "v1"}, "is no address"),
        ({"url": "http://[::1/ask"}, "is no address"),
        ({"request": {"question": "{{ question.strip }}"}}, "request.question cannot be filled in"),
    ],
)
def test_a_slip_is_named(bare, app, overrides, message):
    with pytest.raises(RagauditError, match=message):
        run_system(bare, app.system(**overrides))
