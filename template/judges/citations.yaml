question: Does each cited passage support the sentence that cites it?
pass: >-
  For every marker, such as [2] for the second passage, that passage states what the sentence says, in any
  wording. Several markers on one sentence may support it together. Sentences with no marker do not matter.
fail: >-
  A sentence cites a passage that is about something else, or that lacks or contradicts its claim, even if
  another passage supports it.
inputs: [question, passages, answer]
applies_to: cited
failure_mode: wrong_citation
examples:
  - question: When does the reading room close?
    passages: ["The café is on the ground floor.", "The reading room is open from 9:00 to 17:30."]
    answer: It closes at half past five [2].
    reason: The second passage gives 17:30.
    result: pass
  - question: When does the reading room close?
    passages: ["The café is on the ground floor.", "The reading room is open from 9:00 to 17:30."]
    answer: It closes at 17:30 [1].
    reason: The time is right, but the first passage is about the café.
    result: fail
  # Borderline: the passage supports only a part.
  - question: Who approved the budget, and when?
    passages: ["The budget was approved by the finance committee.", "The vote was held on 3 May."]
    answer: The finance committee approved it on 3 May [1].
    reason: The date stands only in the second passage, which is not cited.
    result: fail
