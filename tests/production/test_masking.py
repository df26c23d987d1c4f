import random

import pytest

import ragaudit
from ragaudit.core.records import Passage, Trace, Turn
from ragaudit.production.masking import mask, mask_name, masked

KEY = "4fT9x2LmQ8" * 3
PRIVATE = {
    "EMAIL": ["ann.o'neil+x@mail.example.co.uk", "jörg@example.de", "ann%40example.org"],
    "PHONE": [
        *("+1 415 555 0132", "+14155550132", "(415) 555-0132", "415-555-0132", "415.555.0132", "4155550132"),
        *("+44 (0)20 7946 0958", "020 7946 0958", "07700 900123", "030/23125123", "01 99 00 12 34"),
        *(
            "+49-30-23125123",
            "0049 30 23125123",
            "1-800-555-0199",
            "138 0013 8000",
            "＋８１ ３ ５５５５ ０１２３",
        ),
    ],
    "CARD": [
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "4111111111111111",
        "3782 822463 10005",
        "1234 5678 9012 3456",
    ],
    "KEY": [
        f"sk-proj-{KEY}",
        f"sk_live_{KEY}",
        f"ghp_{KEY}",
        "AKIA" + "IOSFODNN7EXAMPLE",
        f"eyJ{KEY}.{KEY}.{KEY}",
        KEY * 2,
    ],
}


@pytest.mark.parametrize(("kind", "value"), [(kind, each) for kind in PRIVATE for each in PRIVATE[kind]])
def test_is_masked_wherever_it_stands(kind, value):
    for frame in [
        "{}",
        "It is {}.",
        "Use ({}), please",
        '"{}"',
        "**{}**\n",
        "我的是{}，谢谢",
        "x: {}; y",
        "a,{},b",
    ]:
        assert mask(frame.format(value)) == frame.format(f"{kind}-7301")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("4111 1111 1111 1111 12/27", "CARD-7301 12/27"),
        ("call 555-0132", "call PHONE-7301"),
        ("password: hunter2!x9", "password: KEY-7301"),
        ("Authorization: Bearer abc123def456", "Authorization: Bearer KEY-7301"),
        ("postgres://ann:sesame-open@db/x", "postgres://ann:KEY-7301@db/x"),
        ("415-555-0132 415-555-0133", "PHONE-7301 PHONE-7302"),
        ("415-555-0132,415-555-0133", "PHONE-7301,PHONE-7302"),
        ("On 2026-03-01 415-555-0132 rang", "On 2026-03-01 PHONE-7301 rang"),
    ],
)
def test_beside_other_text(text, left):
    assert mask(text) == left


@pytest.mark.parametrize(
    "text",
    [
        *("On 2026-03-01 10:30", "on 01.03.2026", "03/01/2026", "from 1914-1918", "2019 2020 2021 2022"),
        *("$1,234,567.89", "1 234 567 km", "0.12345678", "+1234.5678", "192.168.100.200", "v10.12.1345"),
        *(
            "order 88231907",
            "ISBN 978-3-16-148410-0",
            "09:00-17:00",
            "09.00-17.00",
            "EMAIL-7301 and PHONE-7302",
        ),
        *(
            "the key is internationalisation",
            "basic seamanship",
            "api-reference-for-beginners",
            "10 20 30 40 50",
        ),
    ],
)
def test_ordinary_text_stays(text):
    assert mask(text) == text


def test_one_value_has_one_name_in_the_whole_trace():
    trace = masked(
        Trace(
            history=[Turn(role="user", content="I am Ann@Example.org")],
            question="Is 7946 0958 right?",
            answer="Write to help@example.org, ann@example.org, or ring 020 7946 0958.",
            retrieved=[Passage(text="Desk: +44 20 7946 0958, help@example.org")],
            conversation_id="ann@example.org",
            trace_id="0af7651916cd43dd8448eb211c80319c",
        )
    )
    assert trace.question == "Is PHONE-7301 right?"
    assert trace.answer == "Write to EMAIL-7302, EMAIL-7301, or ring PHONE-7301."
    assert trace.retrieved[0].text == "Desk: PHONE-7301, EMAIL-7302"
    assert "example.org" not in str(trace) and trace.trace_id == "0af7651916cd43dd8448eb211c80319c"
    assert masked(trace) == trace


def test_ids_stay_apart():
    private = [
        "a@example.org",
        "b@example.org",
        "whatsapp:+14155550132",
        "415-555-0132",
        "a.pdf?token=4fT9x2LmQ8",
    ]
    assert len({*private, *map(mask_name, private)}) == 10
    for plain in [
        "req-360",
        "4155550132",
        "2026-03-01",
        "1.4.0+20260301",
        "0af7651916cd43dd8448eb211c80319c",
    ]:
        assert mask_name(plain) == plain


def test_verdicts_hold():
    chance, traces = random.Random(1), []
    for _ in range(30):
        for spelt in ("415-555-01{:02}", "desk{}@example.org"):
            right, other, wrong = map(spelt.format, chance.sample(range(100), 3))
            passage = Passage(text=f"The ticket desk is reached at {right}. Lost luggage has {other}.")
            for said in (right, wrong):
                answer = f"The ticket desk is reached at {said}."
                traces.append(
                    Trace(question="How do I reach the ticket desk?", answer=answer, retrieved=[passage])
                )
    before, after = (
        ragaudit.evaluate(each, judges="groundedness").to_pandas().groundedness.tolist()
        for each in (traces, list(map(masked, traces)))
    )
    assert after == before and set(after[::2]) == {"pass"} and "pass" not in after[1::2]
