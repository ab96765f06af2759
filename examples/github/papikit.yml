# Fails a pull request whose benchmarks run over 2% more instructions than at its merge base.
#
# Copy this to .github/workflows/, and gate.sh to .github/. Then fill in PAPIKIT_SOURCE.
name: papikit

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # Values reach the scripts as variables. An expression inside a script would let a branch's
    # name run as code.
    env:
      PAPIKIT_SOURCE: "" # Where pip finds papikit: git+URL@TAG, or a wheel's URL.
      TARGET: origin/${{ github.base_ref }}
      BRANCH: ${{ github.event.pull_request.head.sha }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The merge base is not in a shallow clone.
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install papikit
        run: |
          sudo apt-get update
          sudo apt-get install -y swig pkg-config libpapi-dev libjansson-dev libdw1t64 valgrind
          pip install pytest "${PAPIKIT_SOURCE:?fill it in at the top of this workflow}"

      # `measure` runs on each side, so it must build or install the project. Add -m benchmark
      # to pytest to leave out the tests that measure nothing. For other suites:
      #   cargo, Go and others:  papikit bench --save "$PAPIKIT_BASELINES" cargo bench
      #   one-call baselines:    make && papikit stat -w --simulate -e TOT_INS ./tests
      - name: Compare with the merge base
        run: |
          # shellcheck disable=SC2016 # gate.sh expands it.
          measure='
            pip install .
            python -m pytest --papikit-simulate --papikit-benchmarks --papikit-save="$PAPIKIT_BASELINES"
          '
          bash .github/gate.sh "$TARGET" "$BRANCH" "$measure" --markdown --html papikit.html |
            tee -a "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: papikit
          path: papikit.html
          if-no-files-found: ignore
