#!/usr/bin/env bash
# Runs the official MCP conformance runner against the gateway. Arguments choose scenarios; the default is all that apply.
set -euo pipefail
cd "$(dirname "$0")/../.."

RUNNER_VERSION=0.2.0-alpha.12
tools="${MCP_CONFORMANCE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/leasehold/mcp-conformance}"
mkdir -p "$tools"

# The runner needs Node 22, which Leasehold itself does not.
node22="${MCP_CONFORMANCE_NODE:-$(command -v node)}"
if [ "$("$node22" -p 'parseInt(process.versions.node)')" -lt 22 ]; then
  node22="$tools/node22/bin/node"
  if [ ! -x "$node22" ]; then
    if ! command -v micromamba > /dev/null; then
      echo "The conformance runner needs Node 22 or later, on PATH or in MCP_CONFORMANCE_NODE, or micromamba to install it with." >&2
      exit 1
    fi
    micromamba create --yes --quiet --prefix "$tools/node22" --channel conda-forge nodejs=22
  fi
fi

prefix="$tools/runner-$RUNNER_VERSION"
runner="$prefix/node_modules/@modelcontextprotocol/conformance/dist/index.js"
if [ ! -f "$prefix/installed" ]; then
  npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel error \
    "@modelcontextprotocol/conformance@$RUNNER_VERSION"
  touch "$prefix/installed"
fi

node scripts/build.mjs
exec node test/mcp-conformance/run.mjs "$node22" "$runner" "$@"
