"""Documents and questions that no model can have seen, so that a right answer proves retrieval."""

from ragaudit.core.files import digest
from ragaudit.core.records import Case
from ragaudit.corpus.documents import Corpus, Document

_TEXTS = {
    "lighthouse.md": "# The Ostrevane lighthouse\n\n"
    "The Ostrevane lighthouse was designed by the engineer Ilsabet Quorrin. It stands on a basalt reef at "
    "the mouth of the Velmar estuary, and took six summers to build. The Ostrevane lighthouse has 347 "
    "steps.\n\nThe lamp of the Ostrevane lighthouse shows two green flashes every nine seconds. Its lens was "
    "ground in the town of Pellick. A bronze bell is rung in fog, and can be heard from the far shore.\n\n"
    "Three keepers live at the Ostrevane lighthouse, each for a month at a time. They grow leeks on the roof "
    "of the boat shed. Their supplies come on the first calm day of each week.\n",
    "orchard.md": "# The Brindlemoor orchard\n\n"
    "The Brindlemoor orchard grows a pear called the Tavish Amber. The fruit is picked at night and stored "
    "in straw. The orchard lies a day's walk inland from the Ostrevane lighthouse.\n",
    "ferry.md": "# The Velmar ferry\n\n"
    "The Velmar ferry passes the Ostrevane lighthouse twice a day. It carries forty passengers and one "
    "cart.\n",
}
DOCUMENTS: Corpus = {name: Document(name, text, digest(text)) for name, text in _TEXTS.items()}

CASES = [
    Case(id="designer", question="Who designed the Ostrevane lighthouse?", expected_answer="Quorrin"),
    Case(id="pear", question="Which pear does the Brindlemoor orchard grow?", expected_answer="Tavish"),
    Case(id="steps", question="How many steps does the Ostrevane lighthouse have?", expected_answer="347"),
]
# An answer with room to vary.
OPEN_QUESTION = "Describe the Ostrevane lighthouse, its lamp and its keepers."
# In these documents and in anybody else's, nothing is about this.
OFF_TOPIC = "In which year did Queen Ombrelisse of Xaltharn abolish the zither tax?"
