#!/usr/bin/env bash
# Serve SmolLM2-360M-Instruct as `smollm2` from Ollama on loopback, installing both if need be.
# Stays in the foreground. Usage: .ci/ollama.sh PORT
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${RAGAUDIT_CI_TOOLS:-$PWD/.ci/tools}
export OLLAMA_HOST=127.0.0.1:$1 OLLAMA_NO_CLOUD=1 OLLAMA_MODELS=$tools/ollama-models OLLAMA_KEEP_ALIVE=30m
ollama=$tools/ollama/bin/ollama

[ -x "$ollama" ] || micromamba create -q -y -p "$tools/ollama" --override-channels -c conda-forge 'ollama=0.24.*=cpu*'
"$ollama" serve &
server=$!
trap 'kill $server' EXIT
until "$ollama" list >/dev/null 2>&1; do kill -0 $server; sleep 0.5; done

if ! "$ollama" show smollm2 >/dev/null 2>&1; then
  HF_HUB_DISABLE_TELEMETRY=1 .venv/bin/python - "$tools/smollm2" <<'PYTHON'
import sys
from huggingface_hub import snapshot_download

snapshot_download(
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    local_dir=sys.argv[1],
    allow_patterns=["*.json", "merges.txt", "model.safetensors"],
    ignore_patterns=["*/*"],
)
PYTHON
  # One thread: with two, Ollama crawls whenever the tests take a core.
  printf 'FROM ./smollm2\nPARAMETER num_thread 1\n' >"$tools/Modelfile"
  "$ollama" create smollm2 -f "$tools/Modelfile"
fi
wait $server
