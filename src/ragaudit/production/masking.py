"""E-mail addresses, phone numbers, card numbers and keys, replaced by names such as EMAIL-7301.

Within a trace the same value gets the same name and another value another, however each is spelt. So a judge
still sees whether the answer's number is the passage's. The names say nothing of the values.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from ragaudit.core.files import digest
from ragaudit.core.records import Trace, Turn
from ragaudit.core.secrets import looks_generated

_EMAIL = re.compile(
    r"(?<![A-Za-z0-9À-ɏ._%+-])[A-Za-z0-9À-ɏ._%+'-]{1,64}(?:@|%40|＠)(?:[A-Za-z0-9À-ɏ-]{1,63}\.){1,8}[A-Za-z]{2,24}"
)
_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|(?<![A-Za-z0-9_-])(?:"
    r"(?:[sprw]k|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|hf|gsk|xai|npm|pypi|whsec|shpat|key|api|tok)[_-][\w-]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|(?P<bare>[A-Za-z0-9]{32,}))",
    re.ASCII,
)
_NAMED_KEY = re.compile(
    r"(?:(?:key|token|secret|password|passwd|pwd)[\"']?(?: ?[:=] ?| is )[\"']?"
    r"|bearer |basic |://[^\s:/@]{1,64}:(?=[^\s@/]+@))"
    r"(?P<value>[\w+/=~!#$%^&*.-]{7,}[\w+/=~!#$%^&*])",
    re.IGNORECASE | re.ASCII,
)
_GAP = r"[ \u00a0\u2009\u202f./\u2010-\u2013-]"
# Digits with what may stand between them.
_NUMBER = re.compile(
    rf"(?<![A-Za-z\d])(?<!EMAIL-|PHONE-)(?<!CARD-)(?<!KEY-)"
    rf"(?:\(?[+＋] ?|\()?\d+(?:(?:\) ?-?|{_GAP}?\(|{_GAP})\d+){{0,40}}"
)
_DATE = re.compile(
    r"(?:19|20)\d\d([./-])[01]?\d\1[0-3]?\d(?!\d)|[0-3]?\d([./-])[0-3]?\d\2(?:19|20)\d\d(?!\d)"
)
_SPELT_AS_PHONE = re.compile(
    rf"(?:1{_GAP}?)?(?:\(\d{{3}}\) ?-?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}"
    rf"|\(\d{{2,5}}\).*|\(?0(?:\D*\d){{8,}}"
    rf"|1[3-9]\d{_GAP}?\d{{4}}{_GAP}?\d{{4}}|[2-9]\d\d[2-9]\d{{6}}"
)
_CALLED = re.compile(
    r"(?:phone|\btel\b|tel[eé]f|\bcall|mobile|\bcell|\bfax|whatsapp|\bring\b|\bdial|\btext me|\breach"
    r"|\bmy number|handy|电话|手机|電話)\D{0,25}\Z",
    re.IGNORECASE,
)
_PAID_WITH = re.compile(r"(?:card|visa|amex|karte|carte|tarjeta|卡)\D{0,25}\Z", re.IGNORECASE)
_SPACED_NUMBER = re.compile(r"\(?\d{1,4}[ ).-][\d ().-]{7,}")
_AN_AMOUNT = re.compile(r"[$€£¥]\s?\Z")
# The rules look for an answer's numbers in its passages, where a 1 or a 2 would stand by chance.
_FIRST = 7301
_NAME = re.compile(r"(?:EMAIL|PHONE|CARD|KEY)-\d+")


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    return sum(doubled) % 10 == 0


def _kind_of(number: str, digits: str, before: str) -> str | None:
    sizes = [len(group) for group in re.findall(r"\d+", number)]
    if _DATE.search(number):
        return None
    if 13 <= len(digits) <= 19 and number[0].isdigit() and (len(sizes) == 1 or min(sizes[:-1]) >= 4):
        years = all(re.fullmatch(r"(?:19|20)\d\d", group) for group in re.findall(r"\d+", number))
        valid = digits[0] in "23456" and _passes_luhn(digits)
        if not years and (valid or sizes == [4] * 4 or _PAID_WITH.search(before)):
            return "CARD"
    if not 7 <= len(digits) <= 15 or re.fullmatch(r"\+?\d+\.\d+", number):
        return None
    if number.lstrip("(")[0] in "+＋" or _SPELT_AS_PHONE.fullmatch(number) or _CALLED.search(before):
        return "PHONE"
    return None


class Mask:
    """Masks the texts of one trace."""

    def __init__(self) -> None:
        self.found: Counter[str] = Counter()
        # By kind and ending, each value's name.
        self._names: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        # Those that only the words before them gave away, and that may stand elsewhere without these.
        self._keys: set[str] = set()

    def _name(self, kind: str, value: str) -> str:
        if (name := self._known(kind, value)) is None:
            name = f"{kind}-{_FIRST + self.found[kind]}"
            self.found[kind] += 1
            self._names[kind, value[-7:]][value] = name
        return name

    def _known(self, kind: str, value: str) -> str | None:
        names = self._names[kind, value[-7:]]
        if kind != "PHONE":
            return names.get(value)
        # A phone number is the same with and without its country.
        return next((names[each] for each in names if each.endswith(value) or value.endswith(each)), None)

    def _key(self, found: re.Match[str]) -> str:
        text = found[0]
        mixed = re.search(r"\d", text) and re.search("[A-Za-z]", text)
        is_key = (
            mixed
            if found["bare"]
            else mixed or looks_generated(text) or text.startswith(("sk-", "AKIA", "---"))
        )
        return self._name("KEY", text) if is_key else text

    def _named_key(self, found: re.Match[str]) -> str:
        value = found["value"]
        word = re.fullmatch(r"[A-Za-z_.-]+|[\d.-]+", value) and (
            value[1:].islower() or not looks_generated(value)
        )
        if _NAME.fullmatch(value) or (word and not re.match(r"(?i)://|p\w+\W?\s?[:=]", found[0])):
            return found[0]
        self._keys.add(value)
        return found[0].removesuffix(value) + self._name("KEY", value)

    def _numbers(self, found: re.Match[str]) -> str:
        """A number may be followed by another, as a card by its expiry. The longest that fits is taken."""
        text, before = found[0], found.string[max(0, found.start() - 40) : found.start()]
        if len(text) < 7 or _AN_AMOUNT.search(before):
            return text
        groups = list(re.finditer(r"(?:\(?[+＋] ?|\()?\d+", text))
        pieces, done = [], 0
        for at, first in enumerate(groups):
            if first.start() < done or (at and not text[first.start() - 1].isspace()):
                continue
            for last in reversed(groups[at : at + 7]):
                if text[last.end() : last.end() + 1] in tuple(".-)"):
                    continue
                number = text[first.start() : last.end()]
                # A bracket round the whole number is not part of it.
                number = number.removeprefix("(") if number.count("(") > number.count(")") else number
                digits = "".join(str(int(each)) for each in re.findall(r"\d", number.replace("(0)", "")))
                if len(digits) < 7:
                    break
                kind = _kind_of(number, digits, "" if at else before)
                if kind or self._known("PHONE", digits.lstrip("0")):
                    name = self._name(kind or "PHONE", digits.lstrip("0"))
                    pieces += [text[done : last.end() - len(number)], name]
                    done = last.end()
                    break
        return "".join(pieces) + text[done:]

    def __call__(self, text: str) -> str:
        text = _NAMED_KEY.sub(self._named_key, _KEY.sub(self._key, text))
        for value in self._keys:
            text = text.replace(value, self._name("KEY", value))
        if "@" in text or "%40" in text or "＠" in text:
            text = _EMAIL.sub(self._email, text)
        return _NUMBER.sub(self._numbers, text)

    def _email(self, found: re.Match[str]) -> str:
        address = found[0].lstrip("'")
        return found[0].removesuffix(address) + self._name("EMAIL", address.lower().replace("%40", "@"))


def mask(text: str) -> str:
    return Mask()(text)


def _with(trace: Trace, masking: Callable[[str], str]) -> Trace:
    def text(value: str | None) -> str | None:
        return value and masking(value)

    def turns(said: list[Turn] | None) -> list[Turn] | None:
        return said and [turn.model_copy(update={"content": masking(turn.content)}) for turn in said]

    expected = trace.expected_answer
    texts = ("question", "standalone_question", "answer", "reasoning", "error", "feedback")
    return trace.model_copy(
        update={
            "history": turns(trace.history),
            **{name: text(getattr(trace, name)) for name in texts},
            "session_history": turns(trace.session_history),
            "retrieved": trace.retrieved
            and [
                each.model_copy(update={"text": masking(each.text), "doc_id": mask_name(each.doc_id)})
                for each in trace.retrieved
            ],
            "expected_answer": list(map(masking, expected)) if isinstance(expected, list) else text(expected),
            "evidence": [each.model_copy(update={"quote": masking(each.quote)}) for each in trace.evidence],
            "dimensions": {name: mask_name(value) for name, value in trace.dimensions.items()},
            **{name: mask_name(getattr(trace, name)) for name in ("trace_id", "case_id", "conversation_id")},
            "alone": trace.alone and _with(trace.alone, masking),
        }
    )


def mask_name(name: str | None) -> str | None:
    """An id must stay apart from the others, and may well look like a key or a number."""
    if not name:
        return name
    if "@" in name or "+" in name:
        name = _EMAIL.sub(lambda found: f"email-{digest(found[0])[:10]}", name)
        name = re.sub(r"(?<!\w)\+\d[\d ()-]{6,}\d", lambda found: f"phone-{digest(found[0])[:10]}", name)
    if _SPACED_NUMBER.fullmatch(name) and name[0] != "0" and _NAME.fullmatch(mask(name)):
        return f"number-{digest(name)[:10]}"
    # An address with a signature or a token.
    return mask(name) if "=" in name else name


def masked(trace: Trace) -> Trace:
    masking = Mask()
    once = _with(trace, masking)
    # What a later text gave away may also stand in an earlier one.
    return _with(trace, masking) if masking.found else once
