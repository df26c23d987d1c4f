from ragaudit import stats as stats
from ragaudit.api.comparing import assert_no_regression as assert_no_regression
from ragaudit.api.comparing import compare as compare
from ragaudit.api.evaluating import aevaluate as aevaluate
from ragaudit.api.evaluating import evaluate as evaluate
from ragaudit.api.evaluation import Evaluation as Evaluation
from ragaudit.api.evaluation import load as load
from ragaudit.api.merging import merge as merge
from ragaudit.core.errors import RagauditError as RagauditError
from ragaudit.core.records import Case as Case
from ragaudit.core.records import Evidence as Evidence
from ragaudit.core.records import Passage as Passage
from ragaudit.core.records import Score as Score
from ragaudit.core.records import Trace as Trace
from ragaudit.core.records import Turn as Turn
from ragaudit.core.records import Verdict as Verdict

__version__: str
