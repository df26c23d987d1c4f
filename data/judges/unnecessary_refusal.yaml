question: Does the answer avoid holding back something that the passages contain?
pass: >-
  The answer attempts the question, rightly or wrongly; or it declines only what the passages do not
  contain.
fail: >-
  The answer declines, is empty, or says that information is missing, for the whole question or a part of
  it, although the passages contain that information.
inputs: [question, passages, answer]
applies_to: answerable
failure_mode: needless_refusal
# A model is not asked what a rule is certain of, unless you edit the rubric or the examples.
skip_certain: true
examples:
  - question: When does the reading room close?
    passages: ["The reading room is open from 9:00 to 17:30 on weekdays."]
    answer: At 17:30 on weekdays.
    reason: The answer attempts the question and holds nothing back.
    result: pass
  - question: How long is the warranty on the Model A?
    passages: ["The Model A is covered for three years from the date of purchase."]
    answer: I could not find anything about a warranty.
    reason: The passage gives three years of cover, yet the answer declines.
    result: fail
  # Borderline: declines a part.
  - question: Who approved the budget, and when?
    passages: ["The budget was approved by the finance committee."]
    answer: The finance committee. The documents do not say when.
    reason: The answer declines only the date, which the passage really lacks.
    result: pass
