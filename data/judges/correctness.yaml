question: Does the answer give the facts in the expected answer?
pass: >-
  The answer gives every fact of an accepted answer that the question asks for. Other wording, units or
  language, a more precise answer, and extra detail that does not contradict it are all fine.
fail: >-
  The answer leaves out or contradicts a fact that the question asks for, declines to answer, or offers
  several alternatives without choosing. Go by the expected answer, not by your own knowledge.
inputs: [question, expected_answer, answer]
applies_to: answerable
failure_mode: misread
# A model is not asked what a rule is certain of, unless you edit the rubric or the examples.
skip_certain: true
examples:
  - question: How long is the notice period?
    expected_answer: 14 days
    answer: You must give two weeks' notice, in writing.
    reason: Two weeks is 14 days, and the extra detail contradicts nothing.
    result: pass
  - question: How many people attended the meeting?
    expected_answer: Six
    answer: Sixteen people attended.
    reason: The expected answer is six, and the answer says sixteen.
    result: fail
  # Borderline: right as far as it goes.
  - question: Who approved the budget, and when?
    expected_answer: The finance committee, on 3 May.
    answer: The finance committee approved it.
    reason: The committee is right, but the question also asks when, and the date is missing.
    result: fail
