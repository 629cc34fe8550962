# Copy this to .github/workflows/, and gate.sh and study.toml to gate/. See docs/guides/gate-a-release.md.
name: Gate the release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

# Two runs of one commit would pay for the same work.
concurrency: gate-${{ github.sha }}

env:
  CASELOAD_GIT_URL: REPLACE_WITH_THE_URL_OF_CASELOADS_REPOSITORY
  CASELOAD_COMMIT: REPLACE_WITH_A_COMMIT_OF_CASELOAD
  BASELINE_REF: REPLACE_WITH_THE_TAG_OF_YOUR_LAST_RELEASE

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          ref: ${{ env.BASELINE_REF }}
          path: baseline
          persist-credentials: false
      - name: Name the cache after both commits
        id: cache
        run: |
          candidate=$(git rev-parse HEAD)
          baseline=$(git -C baseline rev-parse HEAD)
          if [[ $candidate == "$baseline" ]]; then
            echo "::error::The baseline is the commit under test. Set BASELINE_REF to your last release."
            exit 1
          fi
          echo "prefix=gate-$candidate-$baseline-" >> "$GITHUB_OUTPUT"

      - name: Install caseload
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 install caseload --git "$CASELOAD_GIT_URL" --rev "$CASELOAD_COMMIT" --locked --no-default-features
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install what your connector needs
        run: python -m pip install -r requirements.txt

      # A cache cannot be overwritten, so each attempt saves its own and restores the latest for these two commits.
      - uses: actions/cache/restore@v5
        id: restore
        with:
          path: gate-out/run
          key: ${{ steps.cache.outputs.prefix }}${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ${{ steps.cache.outputs.prefix }}

      - name: Run the study and compare
        id: gate
        timeout-minutes: 320 # under the job's limit, to leave time to save
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
        # A judge that fails its calibration withholds a pass. With exec, the signal of a cancelled job reaches the script.
        run: |
          caseload calibrate gate/study.toml --out gate-out/run
          exec bash gate/gate.sh gate/study.toml gate-out --margin 0.25

      - uses: actions/cache/save@v5
        if: always() && steps.gate.outcome != 'skipped'
        with:
          path: gate-out/run
          key: ${{ steps.restore.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: gate-attempt-${{ github.run_attempt }}
          path: |
            gate-out/run/report.html
            gate-out/junit.xml
            gate-out/comparison.txt

  release:
    needs: gate # runs only if gate.sh exited with 0
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    steps:
      - run: echo "Replace this step with your release."
