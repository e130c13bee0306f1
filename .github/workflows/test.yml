name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      # The runner has no micromamba, with which .ci/run would install Node and actionlint.
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: .ci/run
        env:
          # Ubuntu's AppArmor lets Chrome start its sandbox, but not the runner's Chromium.
          CHROMIUM: /usr/bin/google-chrome

  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --workspace --locked
      - run: cargo build --locked && packaging/try "$PWD/target/debug/mcpsnoop"
