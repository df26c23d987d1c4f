"""Words that turn a statement into its opposite."""

import re

NEGATION = re.compile(
    r"\b(?:not|no|never|nor|neither|cannot|without|nicht|nie|kein\w{0,2}|ohne|non|pas|jamais|nunca|não)\b"
    r"|n['’]t\b|[不没未无非]",
    re.IGNORECASE,
)

# Most words that begin with these letters are not the opposite of the rest: "instructions", "important".
_NEGATED = {
    "un": r"(?!der(?!iv)|i(?:t|on|vers|form|que|f[iy]|lat)|til\b|less\b|cle\b|animous|to\b|s\b|d\b|ter)",
    "non": r"(?!e\b|etheless)",
    "in": r"(?:\w*[ai]b(?:le|ly|ilit)|ab|ac|ad|an|ap|ar|at|au|cohe|comp|conc|cong|cons|conv|corr|dec|def"
    r"|dep|direct|dis|ef|el|eq|ex|fert|fin|formal|freq|hum|just|op|org|san|sec|sens|sig|sinc|solv|suf|toler"
    r"|valid|vari|volun)",
    "im": r"(?:bal|ma[tc]|meas|mob|mod|mor|mov|mut|partial|pass|pat|per[fmsv]|pla[uc]|pol|poss|pot|prac|prec"
    r"|prob|prop|prud|pur)",
    "il": r"(?:leg|lib|lic|liq|lit|log)",
    "ir": r"r[ae]",
    "dis": r"(?:ab|adv|ag|al|app|arm|ass|bel|com|conn|cont|cred|emb|eng|fav|hon|inc|int|like|loy|ob|ord|org"
    r"|plea|prop|prov|qual|reg|resp|sat|sim|trust|use)",
}
_AFTER_PREFIX = re.compile(
    "|".join(rf"(?<=\b{prefix}){rest}" for prefix, rest in _NEGATED.items()), re.IGNORECASE
)


def follows_negating_prefix(text: str, offset: int) -> bool:
    """Whether `offset` is where "able" begins in "unable"."""
    return bool(_AFTER_PREFIX.match(text, offset))
