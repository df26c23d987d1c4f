"""Word lists for English, German and Chinese, in lower case and without accents."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _groups(text: str) -> list[list[str]]:
    return [group.split() for group in text.split(",")]


def _spellings(text: str) -> dict[str, str]:
    """Each spelling in a comma-separated group, mapped to the first of its group."""
    return {spelling: group[0] for group in _groups(text) for spelling in group}


FUNCTION_WORDS = _words("""
    a about across additionally again against all almost along already also although always am
    among an and another any approximately are around as at be because been being between both
    but by can could did do does doing done due during each eg either else etc even ever every finally for
    from further furthermore had has have having he hence her here hers herself him himself his how however
    i ie if in including indeed into is it its itself just let like many may me might moreover
    most mr mrs much must my now of off on once only onto or other others otherwise our out over overall
    own per quite really roughly same several shall she should since so some still such than that the
    their them themselves then there therefore these they this those though through thus to too under until
    up upon us very via was we well were what when where whereas whether which while who whom whose why will
    with within would yes yet you your
    aber als auch auf aus bei beim bis da das dass dem den denen der deren des dessen diese diesem diesen
    dieser dieses durch ein eine einem einen einer eines er es etwa fur gibt haben hatte hatten ich ihr ihre
    ihren ihrer im ist ja kann konnen mit nach nein noch oder sein seine seinen seiner sich sie sind uber um
    und unter viele vom von vor wann waren warum welche welchem welchen welcher welches wer werden wie wir
    wird wo wurde wurden zu zum zur
""")

# How an answer speaks of itself, its sources and its reader. None of it is a fact to be checked.
FRAMING_WORDS = _words("""
    according answer answers article based brief briefly conclusion context details document documents
    excerpt excerpts following follows found given help helps information mention mentioned mentions note
    noted notes passage passages please provide provided provides question ref report reports retrieved said
    say says short source sources stated states step steps summary text
    antwort dokument dokumente dokumenten frage kontext laut
""")

# The connective tissue of explanation. An answer may add these to its passages without adding a fact.
GENERAL_WORDS = _words("""
    able above achieve addition additional affect after allow amount appear apply approach appropriate area
    aspect associated available aware basic become before begin below benefit best better call case cause
    certain change choose clear come common compare complete conclude confident consider consist contain
    contrast contribute create crucial current deep depend depth describe desired despite detail determine
    differ difference different difficult discuss due easy effect effective enough ensure especially
    essential exact example exist explain explanation factor fast find follow form general generally get
    give go good great hand happen height help helpful high highlight imply important include indicate
    individual instance instead instruction involve keep key kind know known last later lead length likely
    list long look made main make manner mean method more multiple necessary need nevertheless next number
    numerous occur offer often old option order part particular perform place point possible potential
    precise present primary prior process proper purpose put range rather reason recommend refer regard
    relate relevant remember require respective result role see seem serve show significant similar
    similarity simple simply situation specific specify speed start suggest summarize sure take taken term
    thing time tip took total try type typical ultimate use used useful using usual variety various vary
    want way weigh weight wide width without work worth
""")

NEGATIONS = _words("""
    cannot neither never no nobody none nor not nothing nowhere
    kein keine keinem keinen keiner keines nicht nichts nie niemals niemand
    不 没 未 无 非
""")

# Words that can say what "not" says, so that one in place of the other is no change of meaning.
NEGATIVE_WORDS = _words(
    "absence absent avoid fail failure free instead lack ohne prevent rather refuse unable without"
)

# Words that limit a statement, and words that change it when added. Most are no terms, so they keep accents.
HEDGES = _words("""
    allege alleged allegedly alleges argue argued argues believe believed believes claim claimed claims could
    denied denies deny falsely formerly may might myth perhaps planned plans possibly previously probably
    proposed reportedly rumored rumoured suggest suggested suggests unlikely whether
    angeblich behaupten behauptet geplant kann können könnte ob soll vermutlich
""")
CONDITIONS = _words("except if unless außer falls wenn si sauf salvo se indien mits tenzij jeśli если")
# These turn the word after them round, or nearly.
DIMINISHERS = _words("""
    almost avoid avoided avoids barely ceased few former half hardly nearly rarely seldom stopped
    beinahe kaum selten wenige
""")
ABSOLUTE_WORDS = _words("all always by every must only over under until alle immer muss müssen nur seit vor")

OPPOSITES = _groups("""
    before after, above below, more less, more fewer, higher lower, increase decrease, increase reduce,
    maximum minimum, earlier later, inside outside, north south, east west, left right, open closed,
    open shut, allowed forbidden, won lost, faster slower, larger smaller, longer shorter,
    start end, begin end, profit loss, growth fell, growth decline, increase fell, rise fell, rise fall
""")

# Words for the two sides of a limit, a change and so on, each with what it is a side of.
SIDES = {
    word.replace("_", " "): (about, side.split()[0])
    for about, sides in {
        "limit": "over above more_than at_least minimum, "
        "under below less_than fewer_than at_most up_to maximum",
        "change": "up rose rise risen grew growth increase increased gain, "
        "down fell fall fallen shrank decline declined decrease decreased drop dropped",
        "time": "before, after",
        "switch": "on, off",
        "company": "with, without",
        "share": "all every both, some either",
        "duty": "must, may",
        "owner": "his, her",
    }.items()
    for side in sides.split(",")
    for word in side.split()
}

CHINESE_FUNCTION_CHARACTERS = "的了是在和与及或也都而被把将于为之其这那个有吗呢哪什么谁"

MONTHS = _spellings("""
    january jan januar, february feb februar, march marz, april apr, mai, june jun juni, july jul juli,
    august aug, september sep sept, october oct oktober, november nov, december dec dezember
""") | {"mai": "may"}

UNITS = _spellings("""
    percent % cent percentage prozent, dollar $ dollars usd, euro € euros eur, pound £ pounds lb lbs gbp,
    mm millimetre millimetres millimeter millimeters, cm centimetre centimetres centimeter centimeters,
    metre m metres meter meters metern, km kilometre kilometres kilometer kilometers kilometern,
    inch inches, foot feet ft, mile miles mi meilen, knot knots kn kt kts knoten, mph,
    mg milligram milligrams, gram g grams gramm, kg kilogram kilograms kilogramm, ounce ounces oz,
    tonne tonnes ton tons tonnen, ml millilitre millilitres milliliter milliliters, litre litres liter liters,
    gallon gallons, degree ° degrees grad, seconds sec secs sekunden, minute minutes min mins minuten,
    hour hours hr hrs stunde stunden, day days tage tagen, week weeks woche wochen,
    month months monat monate monaten, year years jahr jahre jahren,
    mcg μg microgram micrograms, kb kilobyte kilobytes, mb megabyte megabytes, gb gigabyte gigabytes,
    tb terabyte terabytes, kw kilowatt kilowatts, mw megawatt megawatts, kwh, mwh, khz, mhz, ghz,
    millisecond milliseconds
""")

# By what they measure, how many of the smallest each unit holds.
UNIT_SIZES: list[dict[str, float]] = [
    {"mm": 1, "cm": 10, "metre": 1e3, "km": 1e6, "inch": 25.4, "foot": 304.8, "mile": 1_609_344},
    {"mcg": 1, "mg": 1e3, "gram": 1e6, "kg": 1e9, "tonne": 1e12, "ounce": 28.35e6, "pound": 453.6e6},
    {"ml": 1, "litre": 1e3, "gallon": 3785},
    {"millisecond": 0.001, "seconds": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
    | {"month": 2_629_800, "year": 31_557_600},
    {"km": 1, "mph": 1.609, "knot": 1.852},  # "km/h" is read as km
    {"kb": 1, "mb": 1e3, "gb": 1e6, "tb": 1e9},
    {"kw": 1, "mw": 1e3},
    {"kwh": 1, "mwh": 1e3},
    {"khz": 1, "mhz": 1e3, "ghz": 1e6},
]
