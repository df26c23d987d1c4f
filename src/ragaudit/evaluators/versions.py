"""The version of each built-in rule, and of the exact checks that come before every judge.

Raise one when its verdicts change: validation and comparisons then treat the judge as another. The golden
verdicts in the tests fail until that is done.
"""

VERSIONS = {
    "exact": 1,
    "groundedness": 1,
    "correctness": 1,
    "abstention": 1,
    "unnecessary_refusal": 1,
}
