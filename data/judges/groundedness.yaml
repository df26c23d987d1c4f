question: Is every factual claim in the answer supported by the passages?
pass: >-
  Every claim is stated in the passages or follows directly from them, in any wording or language.
  Saying that the passages do not hold the answer makes no claim, and passes.
fail: >-
  The answer states a number, name, time, cause or other fact that the passages lack or contradict, even
  if it is true elsewhere; or it takes a fact from a passage about a different subject; or it offers a
  guess ("likely", "probably") as the answer. With no passages, any factual claim fails.
inputs: [question, passages, answer]
applies_to: all
failure_mode: not_grounded
examples:
  - question: When does the reading room close?
    passages: ["The reading room is open from 9:00 to 17:30 on weekdays."]
    answer: At half past five in the afternoon, on weekdays.
    reason: The passage gives 17:30 on weekdays, which is the same time in other words.
    result: pass
  - question: How long is the warranty on the Model B?
    passages: ["The Model A has a three-year warranty.", "The Model B weighs 4 kg."]
    answer: Three years.
    reason: Three years is the warranty of the Model A. No passage gives the Model B's.
    result: fail
  # Borderline: mostly supported, with one plausible addition.
  - question: Why was the delivery late?
    passages: ["The delivery arrived two days late because the road was closed."]
    answer: The road was closed by snow, so it came two days late.
    reason: The closure and the delay are supported, but snow is not mentioned, and one such claim is enough.
    result: fail
