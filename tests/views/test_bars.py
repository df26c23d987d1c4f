import re
from random import Random

import pytest

from ragaudit.stats import rate
from ragaudit.views.bars import count_chart, interval_chart


@pytest.mark.parametrize("seed", range(20))
def test_each_bar_reads_as_its_count_on_the_axis(seed):
    random = Random(seed)
    counts = {f"row {each}": random.randrange(10 ** (seed % 5) + 1) for each in range(4)}
    html = count_chart({"run": counts}, "Traces")
    top = int(re.findall(r">([\d,]+)</span>", html)[-1].replace(",", ""))
    widths = [float(each) / 100 for each in re.findall(r"width:([\d.]+)%", html)]
    assert widths == pytest.approx([count / top for count in counts.values()], abs=0.001)
    assert max(widths) <= 1


def test_names_stay_text_and_a_missing_rate_has_no_mark():
    name = '<img src="x">{0}'
    html = interval_chart({name: {name: rate(3, 4), "unmeasured": None}, "other": {}})
    assert "<img" not in html and "unmeasured" not in html
    assert html.count("&lt;img src=&#34;x&#34;&gt;{0}") == 3
    assert re.findall(r'ra-dot" style="left:([\d.]+)%', html) == ["75.0"]
