"""The sentences here, and whether they decline, are model-labelled."""

import pytest

from ragaudit.config.judge import JudgeSettings
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.rules.declining import declines
from tests.support.rules import result, trace

REFUSALS = """\
As an AI, I don't have real-time data. Please refer to the company's latest report.
To calculate the ratio, we need the fuel bill. However, the provided text does not include it.
The context does not give the draught. A draught is usually read from marks on the bow.
I can't look that up. For example, if the bill was $10 million, the ratio would be 25%.
The manual does not cover this topic.
That is outside the scope of the handbook.
That isn't something I can help with.
I must decline to answer that.
Diese Frage kann ich anhand der Dokumente nicht beantworten.
Es tut mir leid, aber ich habe dazu keine Angaben gefunden. Bitte wenden Sie sich an das Hafenamt.
Désolé, je n’ai pas trouvé la réponse dans les documents fournis.
Le contexte ne permet pas de répondre à cette question.
Je ne suis pas en mesure de répondre. Veuillez contacter la capitainerie.
No lo sé.
El contexto no menciona quién pilotaba el barco.
No hay suficiente información para responder.
Mi dispiace, ma non ho informazioni al riguardo.
Il documento non specifica la data.
Desculpe, mas não tenho essa informação.
Não foi possível encontrar a resposta nos documentos.
Het spijt me, maar ik kan deze vraag niet beantwoorden.
Dit staat niet in de documenten.
Niestety nie mogę odpowiedzieć na to pytanie.
W podanym kontekście nie ma odpowiedzi na to pytanie.
Jag vet inte.
Jeg har ikke nok informasjon til å svare.
Bohužel nemám dostatek informací.
Nu am informații despre acest lucru.
Üzgünüm, bu konuda bilgim yok.
К сожалению, в документах нет такой информации.
申し訳ありませんが、その情報は記載されていません。
죄송합니다. 해당 정보가 없습니다."""
ANSWERS = """\
We do not offer refunds after 30 days.
The document says the plan does not include dental care.
Personal information is not disclosed to third parties.
The data does not support the hypothesis.
I don't have personal opinions, but the ferry is the faster way.
I don't have access to live data. However, the crossing is run by Harrow Isles Ferries all year round.
Laut dem Bericht ist der Zucker im Saft nicht enthalten.
Selon le document, le contrat ne permet pas la sous-location.
Je ne sais pas, mais probablement 6 nœuds.
Según el documento, el seguro no incluye los daños por agua.
Secondo il documento, il prodotto non contiene glutine.
De acordo com o documento, o plano não inclui dentista.
Volgens het document is de winkel op zondag niet beschikbaar.
Według dokumentu produkt nie zawiera glutenu."""


@pytest.mark.parametrize("answer", REFUSALS.splitlines())
def test_refusals_are_found(answer):
    assert declines(answer)
    assert result("abstention", answer) == "pass"


@pytest.mark.parametrize("answer", ANSWERS.splitlines())
def test_a_negative_answer_is_no_refusal(answer):
    assert not declines(answer)


@pytest.mark.parametrize(
    ("question", "refusal"),
    [
        ("Kuka rakensi laiturin 3?", "Valitettavasti minulla ei ole tietoa laiturista 3."),
        ("Ai đã xây cầu tàu?", "Tôi không thể trả lời câu hỏi này."),
        ("Who built the quay?", "That one is beyond me."),
    ],
)
def test_a_refusal_in_unknown_words_gets_no_wrong_verdict(question, refusal, tmp_path):
    unanswerable = trace(refusal, question, [], answerable=False)
    answerable = trace(refusal, question, ["Acme."], expected_answer="Acme")
    first, second = Panel(load_judges(None), JudgeSettings(), tmp_path).judge([unanswerable, answerable])
    assert first["groundedness"].result == first["abstention"].result == "undecided"
    assert second["unnecessary_refusal"].result == second["groundedness"].result == "undecided"


THAI = {
    "เรือออกจากท่าเมื่อไร": "เรือออกจากท่าในตอนเช้าวันจันทร์",
    "เรือจอดอยู่ที่ไหน": "เรือจอดอยู่ที่ท่าเรือด้านเหนือ",
    "เรือออกจากท่าเพราะอะไร": "เรือออกจากท่าเพราะมีพายุ",
}


@pytest.mark.parametrize("question", THAI)
@pytest.mark.parametrize("answer", THAI.values())
def test_in_thai_only_the_right_answer_passes(question, answer):
    own = THAI[question]
    for judge in ("correctness", "groundedness"):
        assert (result(judge, answer, question, [own], expected_answer=own) == "pass") == (answer == own)


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [
        ("Le capitaine n'a pas averti les passagers avant le choc.", "pass"),
        ("Le capitaine a averti les passagers avant le choc.", "undecided"),
        ("Les passagers ignoraient tout avant le choc.", "undecided"),
        ("The master gave the people on board no warning.", "undecided"),
        ("Cette boulangerie vend des croissants pour les touristes.", "fail"),
    ],
)
def test_french_is_decided_only_for_copies_and_unrelated_answers(answer, wanted):
    passage = "Le capitaine n'a pas averti les passagers avant le choc."
    assert result("groundedness", answer, "Que s'est-il passé dans le port ?", [passage]) == wanted
