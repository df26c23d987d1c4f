"""The version of each built-in rule, of the exact checks before every judge, and of what spares a model.

Raise one when its verdicts change: validation and comparisons then treat the judge as another. The golden
verdicts in the tests fail until that is done.
"""

VERSIONS = {
    "exact": 1,
    "certain": 5,
    "groundedness": 6,
    "correctness": 6,
    "abstention": 3,
    "unnecessary_refusal": 4,
    "citations": 4,
}
