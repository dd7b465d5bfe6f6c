# The tests lint this workflow, but cannot run it.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  # The suites need root on Debian, and some make network namespaces.
  hosted:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      options: --privileged
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install what the suites take for granted
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends default-jdk-headless python3-pip python3-venv
      - run: .ci/run lint unit security conformance tools faults packaging

  # The test cluster needs cgroup v1, which GitHub's runners lack. Set the variable FULL_CI_RUNNER to
  # the label of a runner of your own that has it. Pull requests never run there.
  full:
    if: vars.FULL_CI_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.FULL_CI_RUNNER }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/run
