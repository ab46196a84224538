name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    env:
      # The runner comes with Chrome, whereas Ubuntu's own Chromium is a snap.
      CHROMIUM_PATH: /usr/bin/google-chrome
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The MCP conformance runner needs Node 22, whichever Node the rest is checked on.
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: echo "MCP_CONFORMANCE_NODE=$(command -v node)" >> "$GITHUB_ENV"
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-root-path: ${{ runner.temp }}/micromamba
          environment-name: mcp
          create-args: -c conda-forge python mcp=1.28
      - run: .ci/run
        env:
          MCP_PYTHON: ${{ runner.temp }}/micromamba/envs/mcp/bin/python
