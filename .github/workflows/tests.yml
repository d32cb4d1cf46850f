name: tests
on: [push, pull_request]
permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv run --no-dev basketry findings examples/cafe.csv --basket order --item product
      - run: uv run pytest tests/test_{oracle,native,platforms,layouts,reading_text,misreading,first_rows,conditions,round_trip}.py
