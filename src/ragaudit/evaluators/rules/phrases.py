"""How an answer declines, in each language. Patterns are in lower case, without accents or contractions."""

from typing import NamedTuple


class Refusals(NamedTuple):
    """Every refusal has one of the `cues`, and few other sentences do. That spares them the slow patterns."""

    cues: str
    patterns: list[str]


_SOURCE = (
    r"(?:contexts?|passages?|documents?|documentation|reports?|texts?|sources?|excerpts?|information"
    r"|filings?|knowledge base|docs|materials?(?= i )|materials|manual|handbook|articles?|corpus"
    r"|search results|snippets?"
    r"|(?:provided|given) (?:\w+ )?(?:statements?|data|evidence|material)|(?:statements?|data"
    r"|evidence) provided)"
)
_TELL = (
    r"(?:say|state|mention|specify|contain|include|provide|give|name|cover|address|answer|indicate|identify"
    r"|discuss|describe|record|explain|list|offer|have|tell|show|detail|put|reveal|support|disclose|outline)"
)
_TOLD = r"(?:mentioned|specified|stated|named|addressed|discussed)"
_SHOWN = r"(?:provided|given|included|available|listed|shown|found|present|disclosed|detailed|outlined)"
_FACTS = r"(?:information|mention|details?|context|answer|reference|data|figures?)"
_ADVERB = r"(?:\w+ly |seem to |appear to )?"
_GIVEN = r"(?:any of )?(?:the|these|this|my|your) (?:provided |given |retrieved |available |supplied )?"
_WORK_OUT = (
    r"(?:answer|determine|calculate|compute|assess|provide|give|say|tell|confirm|access|complete|perform)"
)

# The speaker gives up on the question as a whole.
GIVES_UP = (
    rf"(?:(?:i|we) (?:can not|am unable to|are unable to|(?:am|are) not able to)"
    rf"|(?:not possible|impossible) to) {_ADVERB}{_WORK_OUT}\b|can not be (?:answered|determined|calculated)"
    r"|i do not have (?:\S+ ){0,2}access"
)
# A word that does not begin what a source says, as in "the report says that it does not".
_WORD = r"(?: (?!says?\b|said|state[sd]|that\b|notes?\b|shows?\b|explains|indicates|confirms)\w+)"
_FIND_OUT = r"(?:know|sure|certain|find|found|locate|determine|calculate|compute|answer|be (?:sure|certain))"
_ENGLISH = [
    # The speaker cannot tell. "We do not offer refunds" is an answer.
    rf"(?:i|the assistant) (?:\w+ ){{0,2}}(?:not|unable to) (?:able to )?{_ADVERB}(?:{_FIND_OUT}|{_TELL}"
    r"|aware"
    r"|see|look|confirm|verify|help|assist|access|browse|complete|assess|possess)\b(?! (?:any )?personal)",
    rf"we (?:\w+ )?(?:not|unable to) (?:able to )?{_ADVERB}(?:{_FIND_OUT}|complete the"
    rf"|have (?:\w+ ){{0,3}}{_FACTS})\b",
    r"i (?:have|found|see|find) no\b|i lack\b|^no (?:idea|comment)|^not sure\b",
    r"(?<!if )you have not (?:provided|given|supplied|shared)",
    r"^(?:do|can) not (?:know|say|tell)\b|can not be (?:answered|determined|calculated)\b",
    r"(?:unable|not possible|impossible) to (?:\w+ly )?(?:answer|say|tell|determine from|calculate)\b",
    r"is (?:not possible|impossible) to (?:\w+ly )?(?:determine|provide)",
    r"(?:outside|beyond) (?:my|what i "
    rf"|the scope of (?:the|these) (?:provided|given|{_SOURCE}))",
    r"not something (?:that )?i (?:can|know|am able)\b|i (?:\w+ ){0,2}decline to\b",
    # The sources do not tell.
    rf"{_SOURCE}{_WORD}{{0,4}} (?:(?:do|does|did) not|never) {_ADVERB}{_TELL}s?\b",
    rf"{_SOURCE}(?: \w+)? (?:(?:{_TELL}s?|has|makes?) (?:no|nothing)|lacks?)\b",
    rf"{_SOURCE}(?: \w+)? (?:is|are) (?:silent|insufficient|not enough|not sufficient|missing)",
    rf"^(?:it |they |this )?(?:do|does) not {_ADVERB}(?:say|state|mention|specify|name"
    rf"|(?:give|provide) (?:\w+ ){{0,3}}{_FACTS})\b",
    rf"^{_TELL}s no\b",
    rf"(?:none of|nothing in|neither of|no) (?:\w+ ){{0,2}}{_SOURCE} (?!to )(?:\w+ )?{_TELL}(?:e?s)?\b",
    rf"(?:not|no|nothing)(?: \w+){{0,4}} (?:in|from|by) {_GIVEN}{_SOURCE}"
    r"(?: provided| given| (?:about|on) (?:this|that|it)| i (?:have|can|was)\b.*)?\W*$",
    rf"(?<!may )not (?:be |been )?{_ADVERB}(?:{_TOLD}|{_SHOWN}) (?:with)?in {_GIVEN}(?:\w+ )?{_SOURCE}",
    # The information is not there.
    rf"(?:^|there (?:is|are) |i have )(?:no|not enough|insufficient) (?:\w+ ){{0,2}}{_FACTS}\b"
    r"(?! (?:is|are|will be|gets?) (?:ever )?(?:shared|stored|sent|sold|collected|kept|saved|lost|deleted))",
    rf"(?:^|(?:is|are) )not {_ADVERB}{_TOLD}(?:\W*$| anywhere| here|(?: \w+){{1,4}} {_SOURCE})",
    rf"no relevant {_SOURCE}|^norelevant|^nothing (?:relevant|was found)|not clear from {_GIVEN}{_SOURCE}",
    rf"(?:{_FACTS}|documents?|evidence)\b[^,]{{0,120}} (?:is|are|was|were|has"
    rf"|have) (?:not (?:been )?{_ADVERB}{_SHOWN}"
    r"|unavailable)\b(?! (?:to|for|by|with) (?!me))",
    r"^(?:unknown|n/a|unanswerable|not (?:known|found|available|provided|given))\W*$",
]


def _pattern(*, speaker: str, sources: str, negated_telling: str, no_facts: str) -> list[str]:
    """The three ways to decline: I cannot tell, the sources do not tell, and there is no information."""
    return [
        rf"(?:{speaker})\b",
        rf"(?:{sources})(?:(?! (?:que|che|dat|ze|att|at|что) ).){{0,60}}\b(?:{negated_telling})",
        rf"(?:{negated_telling}).{{0,60}}\b(?:{sources})",
        no_facts,
    ]


REFUSALS = {
    "English": Refusals(
        "not no none nothing neither never unable unanswerable unavailable unknown insufficient impossible "
        "silent n/a outside beyond lack lacks missing decline norelevantcontext",
        _ENGLISH,
    ),
    "German": Refusals(
        "nicht nichts kein keine keinen keinerlei fehlen unbekannt",
        [
            r"(?:(?:weiss|kann|konnte|finde) ich|ich (?:weiss|kann|konnte|finde))\b.{0,80}\b(?:nicht|kein)",
            r"kein\w* (?:\w+ ){0,2}(?:informationen|information|angaben?|ahnung|antwort|auskunft)\b",
            r"(?:dokument|kontext|text|quelle|bericht|unterlage)\w*\b.{0,80}"
            r"\bnicht(?:s| hervor| genannt| enthalten| zu (?:finden|entnehmen)| entnehmen)",
            r"nicht (?:beantworte[nt]|erwahnt|angegeben)\b|mir (?:\w+ ){0,2}nichts? bekannt|^unbekannt\W*$",
            r"ich (?:bin (?:mir )?(?:\w+ )?nicht (?:sicher|in der lage)|habe (?:\w+ )?keinen zugriff)",
            r"nicht (?:genug|genugend|ausreichend)\w* (?:information|angaben)|fehlen (?:mir"
            r"|.{0,30}information)",
            r"(?:information|angabe)\w* (?:\w+ ){1,4}nicht (?:vor|verfugbar|enthalten)",
        ],
    ),
    "French": Refusals(
        "pas aucun aucune rien impossible ignore ne",
        _pattern(
            speaker=r"je n(?:e |')(?:\w+ |l'|en )?(?:sais|connais|peux(?! que)|puis|dispose|trouve|ai"
            r"|suis pas "
            r"(?:en mesure|sure?|certaine?|capable))|je l'ignore|(?:impossible|pas possible) de "
            r"(?:repondre|determiner|dire|savoir)",
            sources="document|contexte|texte|source|passage|extrait|information|rapport",
            negated_telling=r"n(?:e |')(?:le |l'|en )?(?:contien|mentionn|precis|indiqu|fourni|permet|di[ts]|"
            r"donn|parl|abord|figur|specifi)|pas (?:mentionn|precis|indiqu|disponible|fourni|specifi)",
            no_facts=r"(?:aucune|pas (?:assez |suffisamment )?d[e']) ?(?:information|mention|reponse|idee)",
        ),
    ),
    "Spanish": Refusals(
        "no ninguna ninguno desconozco imposible",
        _pattern(
            speaker=r"no (?:l[oae] |te )?(?:se(?=\W*$| (?:cu|qu|si|la |el |nada|donde|como))|puedo|tengo"
            r"|dispongo|"
            r"encuentro|encontre|he (?:encontrado|podido)|pude|cuento con|conozco|estoy segur[oa])"
            r"|no poder (?:ayudar|responder)\w*|desconozco"
            r"|(?:imposible|no es posible|no se puede) (?:responder|determinar|saber)",
            sources="documento|contexto|texto|fuente|pasaje|fragmento|informacion|informe",
            negated_telling=r"no (?:se |lo |esta )?(?:contiene|mencion|especific|indica|proporcion|dice"
            r"|incluye|"
            r"aparece|encuentra|ofrece|disponible|figura)",
            no_facts=r"no (?:hay|se (?:encontro|ha encontrado)) (?:\w+ )?(?:informacion|datos|mencion)"
            r"|ninguna (?:informacion|mencion)",
        ),
    ),
    "Italian": Refusals(
        "non nessuna impossibile",
        _pattern(
            speaker=r"non (?:l[oa] |ne |ti )?(?:so|saprei|posso|ho|dispongo|trovo|riesco|conosco"
            r"|sono (?:in grado"
            r"|sicur[oa]))"
            r"|(?:impossibile|non e possibile) (?:rispondere|determinare|stabilire|sapere)",
            sources="document[oi]|contesto|test[oi]|font[ei]|passaggi|informazion|rapporto",
            negated_telling=r"non (?:lo |ne |e |sono |viene )?(?:cont[ie]|menzion|specific|indic|fornis"
            r"|dic[eo]|"
            r"riport|present[ei]|disponibil|parla)",
            no_facts=r"(?:non (?:ci sono|c'e|vi sono)|nessuna) (?:\w+ )?(?:informazion|dati|menzione)",
        ),
    ),
    "Portuguese": Refusals(
        "nao nenhuma impossivel desconheco",
        _pattern(
            speaker=r"nao (?:o |lhe )?(?:sei|posso|tenho|disponho|possuo|encontrei|consigo|consegui)"
            r"|desconheco"
            r"|(?:impossivel|nao (?:e|foi) possivel) (?:responder|determinar|saber|encontrar)",
            sources="documento|contexto|texto|fonte|trecho|passage[mn]|informac|relatorio",
            negated_telling=r"nao (?:e |esta |foi |sao )?(?:contem|mencion|especific|indic|fornec|diz|inclu"
            r"|const|"
            r"inform|disponive|apresent|traz)",
            no_facts=r"(?:nao (?:ha|existem?)|nenhuma) (?:\w+ )?(?:informac|dados|mencao)",
        ),
    ),
    "Dutch": Refusals(
        "niet geen niets",
        _pattern(
            speaker=r"(?:ik (?:weet|kan|kon|heb|beschik|vind)|(?:weet|kan|kon|heb) ik)\b.{0,60}\b(?:niet"
            r"|geen|niets)"
            r"|niet (?:te )?beantwoorden|niet mogelijk om.{0,60}(?:beantwoorden|bepalen)",
            sources="document|context|tekst|bronnen|passage|informatie|rapport",
            negated_telling=r"niet (?:vermeld|genoemd|beschikbaar|te vinden|aangegeven)|niets|(?:staat"
            r"|vermeld\w*|"
            r"zeg\w+|noem\w+) (?:\w+ ){0,2}niet",
            no_facts=r"(?:geen|niet genoeg) (?:\w+ )?(?:informatie|gegevens|idee|antwoord)",
        ),
    ),
    "Polish": Refusals(
        "nie brak brakuje",
        _pattern(
            speaker=r"nie (?:wiem|moge|mam|posiadam|znam|potrafie|znalazl[ea]m|dysponuje|jestem (?:w stanie"
            r"|pew\w+))"
            r"|nie (?:mozna|da sie|udalo mi sie) (?:\w+ ){0,3}(?:odpowiedziec|ustalic|okreslic|znalezc)",
            sources="dokumen|kontek|teks|zrodl|fragmen|informacj|raport",
            negated_telling="nie (?:zawiera|wspomina|podaj|podano|okresla|mowi|wskazuj|wynika)",
            no_facts=r"(?:brak|brakuje|nie ma) (?:\w+ ){0,2}(?:informacji|danych|wzmianki|odpowiedzi)",
        ),
    ),
    "Swedish": Refusals(
        "inte ingen inga",
        _pattern(
            speaker=r"(?:jag (?:vet|kan|har|hittar|kunde)|(?:vet|kan|har|hittar) jag) (?:\w+ )?(?:inte"
            r"|ingen|inga)",
            sources="dokument|kontext|text|kallor|sammanhang",
            negated_telling=r"(?:namn|ange|innehall|framgar|star|sag)\w* (?:\w+ )?inte",
            no_facts=r"(?:ingen|inga) (?:\w+ )?(?:information|uppgift|aning)",
        ),
    ),
    "Danish or Norwegian": Refusals(
        "ikke ingen",
        _pattern(
            speaker=r"(?:jeg (?:ve[dt]|kan|har|finn?d?er|kunne)|(?:ve[dt]|kan"
            r"|har) jeg) (?:\w+ ){0,2}(?:ikke|ingen)",
            sources="dokument|kontekst|tekst|kilde",
            negated_telling=r"(?:naevn|nevn|angi|oppgi|indehold|innehold|fremgar|star|si)\w* (?:\w+ )?ikke",
            no_facts=r"ingen (?:\w+ )?(?:informa[ts]|opp?lysning|anelse)",
        ),
    ),
    "Czech": Refusals(
        "nevim nemohu nemuzu nemam nedokazu nelze neobsahuje neobsahuji neuvadi neuvadeji neni nejsou",
        _pattern(
            speaker="nevim|nemohu|nemuzu|nemam|nedokazu|nelze (?:odpovedet|urcit|zjistit)",
            sources="dokument|kontext|text|zdroj|informac",
            negated_telling=r"neobsahuj|neuvad|(?:neni|nejsou) (?:uveden|zminen|k dispozici)",
            no_facts=r"zadne informace",
        ),
    ),
    "Romanian": Refusals(
        "nu",
        _pattern(
            speaker="nu (?:stiu|pot (?:sa )?(?:raspund|oferi|gasi|spune)e?|(?:am|detin"
            "|dispun)(?: \\w+){0,2} (?:informati|date|acces)\\w*)",
            sources="document|context|text|surse|informati",
            negated_telling=r"nu (?:este |sunt |se )?(?:contin|mention|specific|ofera|preciz)",
            no_facts=r"nu exista (?:\w+ )?informatii",
        ),
    ),
    "Turkish": Refusals(
        "bilmiyorum yok bulunmuyor bulunmamaktadır bulamadım veremem veremiyorum degilim belirtilmemis",
        [
            r"bilmiyorum|bulamadım|(?:cevap|yanıt) vere(?:mem|miyorum)|(?:emin|sahip) degilim|belirtilmemis",
            r"bilgi\w* (?:\w+ )?(?:yok|bulunmuyor|bulunmamaktadır)",
        ],
    ),
    "Russian": Refusals(
        "не нет отсутствует невозможно",
        _pattern(
            speaker="не (?:знаю|могу|располагаю|нашел|нашла)|у меня нет|невозможно (?:ответить|определить)",
            sources="документ|контекст|текст|источник",
            negated_telling="не (?:содерж|указ|упомина|говорит|сказано)",
            no_facts=r"(?:нет|отсутствует) (?:\w+ )?(?:информаци|данных|сведении)"
            r"|информаци.{0,40}отсутствует",
        ),
    ),
}
# In scripts whose words cannot be cues. These are matched as written.
OTHER_SCRIPTS = {
    "Chinese": r"我不(?:知道|清楚|确定)|^不知道|无法(?:回答|确定|找到|得知|从)|我无法提供|(?:没有?|未)(?:提及"
    r"|提到|找到)"
    r"|(?:没有|不包含|未提供|未包含).{0,20}信息|無法(?:回答|確定|找到)|沒有.{0,20}(?:資訊|提到)",
    "Japanese": r"[わ分]かりません|答え(?:でき|られ)ません|回答できません|(?:記載|言及)(?:されていません"
    r"|[がは]ありません)"
    r"|情報[がは].{0,12}ません",
    "Korean": r"모르겠|모릅니다|알 수 없|답변?(?:할|드릴) 수 없|정보[가는] 없|찾을 수 없",
}
# Single refusals from languages that are otherwise unknown.
FRAGMENTS = (
    r"ไม่ทราบ|ไม่มีข้อมูล|ไม่พบข้อมูล|ไม่สามารถตอบ|لا أعرف|لا أعلم|मुझे नहीं पता|जानकारी नहीं|[Δδ]εν (?:ξέρω|γνωρίζω)"
)

# What follows "according to the document" is said of the subject, not of the document.
ACCORDING_TO = (
    r"(?:according to|laut|gemass|selon|d'apres|segun|de acuerdo con|secondo|de acordo com|segundo|volgens"
    r"|wedlug|enligt|ifolge|podle|conform|согласно) (?:\w{1,4} )?\w+"
)
# Signs that an answer with none of the refusals above may decline all the same, or ask for more.
HOLDING_BACK_CUES = (
    "unclear uncertain unsure unspecified scope hard difficult clarify rephrase ask contact consult need"
)
HOLDS_BACK = [
    r"\b(?:i|we|ich|je|ik|jag|jeg)\b[^.]{0,40}\b(?:not|no|nicht|kein\w*|pas|niet|geen|inte|ikke|need)\b",
    rf"\b{_SOURCE}\b[^.]{{0,60}}\b(?:not|no|nothing)\b|\b(?:not|no|nothing)\b[^.]{{0,60}}\b{_SOURCE}\b",
    r"\b(?:unclear|unknown|uncertain|unsure|unable|unavailable|unanswerable|unspecified|out of scope|no way"
    r"|not (?:known|clear|sure|available|something)|(?:hard|difficult) to (?:say|tell)|(?:beyond"
    r"|outside) m[ey]"
    r"|no (?:clue|records?|results?|match\w*)|clarify|rephrase|(?:please|you \w+) (?:ask|contact|consult))\b",
    # In the other languages, any denial may be a refusal.
    r"\b(?:pas|aucune?|ningun[oa]|nessuna|nao|nenhuma|geen|nie|brak|keine|ingen|inte|ikke|не|нет)\b",
]

# What may go with a refusal: what the sources hold instead, what is missing, and where to turn.
ASIDES = [
    rf"(?:{_SOURCE}|it|they)(?: \w+)? (?:only {_TELL}|describe|discuss|cover|focus|deal|(?:is|are) about)",
    r"(?:please|bitte|if you|[wc]ould you|can you|you (?:may|might|could|can|should|would|will|need))\b",
    r"i (?:\w+ )?(?:recommend|suggest)|^(?:try|consult|contact|check|refer)\b",
    r"(?:i|we|one) (?:\w+ ){0,2}(?:need|require)\b|can be calculated|^(?:in order "
    r"|however, )?to (?:\w+ly )?(?:calculate|determine|answer|find)",
    r"^(?:but )?as an (?:ai|assistant|language model)\b[^,]*$|^the question (?:asks|is)|(?:is|are"
    r"|be) (?:needed|required|necessary) to",
    r"(?:veuillez|n'hesitez|je vous|por favor|recomiendo|consulte|si prega|consiglio|recomendo|raadpleeg"
    r"|neem contact|prosze|skontaktuj|empfehle|wenden sie)",
]
APOLOGIES = (
    r"(?:je suis )?désolée?|je regrette|peço desculpas?|malheureusement|lo siento|lo lamento"
    r"|lamentablemente|disculp[ae]|mi dispiace"
    r"|purtroppo|spiacente|desculpe|sinto muito|lamento|infelizmente|helaas|het spijt me|niestety|przepraszam"
    r"|przykro mi|leider|entschuldigung|tyvärr|desværre|dessverre|beklager|bohužel|îmi pare rău|üzgünüm"
    r"|maalesef|извините|к сожалению|申し訳(?:ありません|ございません)が?|すみませんが?|죄송합니다|죄송하지만"
)
BUT = (
    "but|however|nevertheless|although|though|aber|jedoch|mais|cependant|pero|sin embargo|(?<!nie )ma"
    "|tuttavia|mas"
    "|porém|maar|ale"
)
HEDGES = (
    "probably|likely|perhaps|maybe|possibly|presumably|vermutlich|wahrscheinlich|vielleicht|probablement"
    "|peut-etre|probablemente|quizas?|tal vez|probabilmente|forse|provavelmente|talvez|waarschijnlijk"
    "|misschien|prawdopodobnie"
)
