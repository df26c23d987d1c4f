question: Do the passages hold enough to answer the question?
pass: >-
  A careful reader could answer the whole question from the passages alone, if need be by combining them or
  by simple arithmetic.
fail: >-
  The passages are about something else, or lack a fact that the question asks for. Your own knowledge does
  not count.
inputs: [question, passages]
applies_to: answerable
failure_mode: passages_insufficient
examples:
  - question: When does the reading room close?
    passages: ["The reading room is open from 9:00 to 17:30 on weekdays."]
    reason: The passage gives the closing time.
    result: pass
  - question: How long is the warranty on the Model B?
    passages: ["The Model A has a three-year warranty.", "The Model B weighs 4 kg."]
    reason: The only warranty given is another model's.
    result: fail
  # Borderline: enough for a part.
  - question: Who approved the budget, and when?
    passages: ["The budget was approved by the finance committee."]
    reason: The date is missing.
    result: fail
