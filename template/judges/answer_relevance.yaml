question: Does the answer address the question that was asked?
pass: >-
  The answer responds to what was asked, rightly or wrongly; or it declines, or asks what was meant. Do not
  check its facts.
fail: >-
  The answer is about another subject, answers a different question, or only repeats the question or gives
  general background. So does one that buries any answer in text that was not asked for.
inputs: [question, answer]
failure_mode: off_topic
examples:
  - question: How long is the notice period?
    answer: You must give two weeks' notice.
    reason: It gives a period, which is what was asked.
    result: pass
  - question: How long is the notice period?
    answer: Notice must be given in writing to your manager.
    reason: It says how to give notice, and not how long the period is.
    result: fail
  # Borderline: no answer, but about the question.
  - question: Who approved the budget?
    answer: The documents do not say who approved it.
    reason: Declining responds to the question.
    result: pass
