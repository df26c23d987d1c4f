"""Which language a text is in, as far as the rules need to know."""

import re
from collections import Counter

from ragaudit.evaluators.rules.words import Terms, continental_terms, english_terms

ENGLISH, GERMAN, CHINESE, UNKNOWN = "English", "German", "Chinese", "unknown"
# The languages whose negations, number words and units the rules know.
READ = (ENGLISH, GERMAN, CHINESE)

# Common words that other languages hardly use.
_COMMON_WORDS = {
    ENGLISH: "the of and that with from this what which who when where why how does did were has have been "
    "it its they their there you not about would many much by are she his can or either neither nor than "
    "after before into should could had whose",
    GERMAN: "der die das und ist nicht ein eine einer einen von mit wurde wurden sind auf für wie wer wann "
    "welche welcher welches warum ich zu im dem sich keine",
    "French": "le les des du est et une dans pour qui quel quelle quels quand sont été avec sur au aux pas "
    "je ce cette combien pourquoi où à",
    "Spanish": "el los las y del fue qué cuál cuándo cuando quién cuántos cuántas dónde cómo hay pero su sus "
    "tiene esa información puedo tengo",
    "Italian": "il di che gli della delle dei degli nel nella sono chi quale quanti quante dove perché stato "
    "stata non anche questo è",
    "Portuguese": "os da dos foi não uma em qual quem quantos quantas onde são ao pelo pela com você isso é",
    "Dutch": "het een van niet zijn werd wat welke wanneer hoeveel waar voor ik geen heeft dat naar hoe",
    "Polish": "jest się nie kto kiedy gdzie ile jaki jaka jakie który przez oraz został została był czy "
    "dla w",
    "Swedish": "och att inte jag vad vem vilken vilket hur när ett från finns är",
    "Danish or Norwegian": "og ikke jeg hvad hva hvem hvor hvilken hvornår blev ble",
    "Czech": "jsou kdo kdy kde kolik který která nebo není jsem jaký byl byla",
    "Romanian": "fost sunt pentru când unde cine nu și în din cu care câte",
    "Turkish": "bir için nedir hangi kaç kimdir nerede olarak zaman ve bu ile",
    "Russian": "что это как кто когда где сколько был была были какой какая какие и из",
    # Vietnamese, Indonesian, Finnish and Hungarian, which could otherwise pass for one of the above.
    UNKNOWN: "của và là có không được những yang dan tidak apa adalah dengan dari siapa mikä kuka että oli "
    "ole milloin az és nem hogy egy mikor",
}
_LANGUAGE_OF_WORD = {word: name for name, words in _COMMON_WORDS.items() for word in words.split()}
_SCRIPTS = {
    "Japanese": re.compile("[\u3040-\u30ff]"),
    CHINESE: re.compile("[\u4e00-\u9fff]"),
    "Korean": re.compile("[\uac00-\ud7af]"),
    # Greek, and the scripts from Armenian to Khmer.
    UNKNOWN: re.compile("[\u0370-\u03ff\u0530-\u10ff\u1200-\u17ff]"),
}
_SAMPLE = 120
# A few words of a language, such as a quoted title, do not make it the text's language.
_LEAST_SHARE, _SCRIPT_SHARE = 0.06, 0.1


def language_of(text: str) -> str | None:
    """None where the text gives no sign, as a name or a number does."""
    sample = text[:_SAMPLE].lower()
    if not sample.isascii():
        for name, script in _SCRIPTS.items():
            if len(script.findall(sample)) > _SCRIPT_SHARE * len(sample):
                return name
    words = sample.replace("?", " ").replace("'", " ").split()
    signs = list(filter(None, map(_LANGUAGE_OF_WORD.get, words)))
    if not signs:
        return None
    name = signs[0] if len(set(signs)) == 1 else Counter(signs).most_common(1)[0][0]
    return name if signs.count(name) >= _LEAST_SHARE * len(words) else None


def language_of_answer(answer: str, question: str) -> str:
    """An answer of a few words, such as "Die Hard", is taken to be in the language of its question."""
    first, second = (
        (answer, question) if answer.count(" ") > 4 or not answer.isascii() else (question, answer)
    )
    return language_of(first) or language_of(second) or UNKNOWN


def terms_in(language: str) -> Terms:
    """Languages differ in what points, commas and spaces mean in a number."""
    return english_terms if language in (ENGLISH, CHINESE, "Japanese", "Korean") else continental_terms
