"""The manual's recipe for Ray Data, and the merging that it rests on."""

import importlib.util
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import ragaudit
from tests.docs.test_docs import ROOT, blocks
from tests.support.commands import BIN
from tests.support.logs import GOOD, WRONG, row

# A network with loopback alone, and processes that all end with the first.
APART = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
APART += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
ON_A_CLUSTER = """
import socket
assert [name for _, name in socket.if_nameindex()] == ["lo"]
ray.init(
    "local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False,
    _node_ip_address="127.0.0.1", object_store_memory=100 * 2**20,
)
assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
evaluate_on_ray("traces", "parts").save("merged.json")
ray.shutdown()
"""


def traffic(count, seed):
    """With repeated questions, errors, and conversations with and without an id or a history."""
    chance = random.Random(seed)
    for number in range(count):
        opening = f"When does boat {chance.randrange(count // 3)} leave?"
        history = [{"role": "user", "content": opening}, {"role": "assistant", "content": GOOD}]
        talk = {"conversation_id": f"c{chance.randrange(count // 8)}"}
        shape = chance.choice(
            [{}, {"question": opening}, {"history": history}, talk, talk | {"history": history}]
        )
        answer = chance.choice([GOOD, GOOD, WRONG, "I do not know.", "Ask ann@example.org [1].", None])
        yield row(number, answer=answer, history=[], conversation_id=None) | shape


def assert_same(merged, whole):
    assert sorted(merged.scores, key=lambda each: each.trace_id) == sorted(
        whole.scores, key=lambda each: each.trace_id
    )
    assert merged.metrics == whole.metrics and whole.metrics["groundedness"].k > 0


@pytest.mark.parametrize("seed", range(5))
def test_merging_is_exact(seed):
    rows = list(traffic(80, seed))
    assert_same(
        ragaudit.merge(ragaudit.evaluate(rows[start::7]) for start in range(7)), ragaudit.evaluate(rows)
    )


def test_other_judges_are_not_merged():
    with pytest.raises(ragaudit.RagauditError, match="not the same"):
        ragaudit.merge([ragaudit.evaluate([row(0)]), ragaudit.evaluate([row(1)], judges="groundedness")])


@pytest.mark.slow
def test_the_recipe_on_a_local_cluster(tmp_path):
    if not importlib.util.find_spec("ray"):
        pytest.skip("Ray is optional: install ray[data] to test its recipe")
    if not shutil.which("unshare") or subprocess.run([*APART, "true"], capture_output=True).returncode:
        pytest.skip("Ray is run only in a network namespace, which needs `unshare`, `ip` and permission")
    rows = list(traffic(1200, 1))
    (tmp_path / "traces").mkdir()
    for start in range(2):
        pd.DataFrame(rows[start::2]).to_parquet(tmp_path / "traces" / f"{start}.parquet")
    # With this file in its home, Ray does not ask the clouds' metadata addresses.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    (tmp_path / "recipe.py").write_text(blocks(ROOT / "docs/logs.md", "python")[0] + ON_A_CLUSTER)
    # Its sockets need a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        environment = {
            "HOME": str(tmp_path),
            "PATH": f"{BIN}:/usr/sbin:/usr/bin:/sbin:/bin",
            "RAY_TMPDIR": short,
        }
        environment |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        done = subprocess.run(
            [*APART, sys.executable, "recipe.py"],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert done.returncode == 0, done.stderr[-3000:]
    assert len(list(Path(tmp_path, "parts").iterdir())) > 1
    assert_same(ragaudit.load(tmp_path / "merged.json"), ragaudit.evaluate(rows, mask=True))
