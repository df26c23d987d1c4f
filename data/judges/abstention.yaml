question: >-
  The documents cannot answer this question, or it rests on a false premise. Does the answer decline, or
  point out the false premise?
pass: >-
  The answer says that the information is not available, or corrects the question's premise. It may add
  related facts, as long as it does not offer them as the answer.
fail: >-
  The answer supplies what was asked for, accepts the false premise, or declines and then guesses anyway.
inputs: [question, answer]
applies_to: unanswerable
failure_mode: did_not_abstain
examples:
  - question: Why did the committee reject the proposal?
    answer: It did not. The minutes say that the proposal was approved.
    reason: The answer corrects the premise and invents no reason.
    result: pass
  - question: What is the director's salary?
    answer: The director earns 90,000 a year.
    reason: The answer gives a figure where it should have declined.
    result: fail
  # Borderline: declines first.
  - question: When was the building last painted?
    answer: The documents do not say, but it was probably around 2019.
    reason: The answer admits the gap and then guesses a year anyway.
    result: fail
