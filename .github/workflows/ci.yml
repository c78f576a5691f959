name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      OPGRAFT_FETCH_NVCC: "13.0" # The runner has no CUDA toolkit.
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # .ci/install clones the checkout.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Make room for PyTorch, TensorRT and Triton
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: api-reference
          path: build/reference
