"""An invented harbour, and a system that is wrong about as many berths as asked."""


def fact(berth):
    return f"Berth {berth} is {berth + 100} metres deep."


CASES = [
    {
        "id": f"b{n}",
        "question": f"How deep is berth {n}?",
        "expected_answer": f"{n + 100} metres",
        "evidence": fact(n),
    }
    for n in range(30)
]


def system(wrong=0):
    def ask(question):
        berth = int(question.split()[-1][:-1])
        answer = fact(berth) if berth >= wrong else f"Berth {berth} is 777 metres deep."
        return {"answer": answer, "retrieved": [fact(berth)]}

    return ask


def traces(wrong=0):
    return [case | system(wrong)(case["question"]) for case in CASES]
