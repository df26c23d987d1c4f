#!/usr/bin/env bash
# Install LightRAG in an environment of its own, and print the path of its server for RAGAUDIT_TEST_LIGHTRAG.
set -euo pipefail
cd "$(dirname "$0")/.."
environment=${RAGAUDIT_CI_TOOLS:-$PWD/.ci/tools}/lightrag
package='lightrag-hku[api]==1.5.7'

if [ ! -x "$environment/bin/lightrag-server" ]; then
  .venv/bin/python -m venv --clear "$environment"
  if command -v uv >/dev/null; then
    uv pip install -q -p "$environment" "$package"
  else
    "$environment/bin/pip" install -q "$package"
  fi
fi >&2
echo "$environment/bin/lightrag-server"
