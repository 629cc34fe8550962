# A v* tag builds, tests and makes a GitHub release. A manual run only builds and tests.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUST: "1.95"
  MATURIN: v1.16.0

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - name: Check that the tag matches Cargo.toml
        if: github.ref_type == 'tag'
        run: |
          version=$(python3 -c 'import tomllib; print(tomllib.load(open("Cargo.toml", "rb"))["package"]["version"])')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has version $version."
            exit 1
          fi
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          rust-toolchain: ${{ env.RUST }}
          maturin-version: ${{ env.MATURIN }}
      - uses: actions/upload-artifact@v7
        with: { name: sdist, path: dist, if-no-files-found: error }

  wheel:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, manylinux: "2_28" }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, manylinux: "2_28" }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc, exe: .exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - name: Keep LF line ends, since prompts are compiled into the binary
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          target: ${{ matrix.target }}
          manylinux: ${{ matrix.manylinux }}
          rust-toolchain: ${{ env.RUST }}
          maturin-version: ${{ env.MATURIN }}
      - name: Test the wheel in a clean environment, away from the checkout
        run: |
          mkdir "$RUNNER_TEMP/smoke"
          cp dist/*.whl "$RUNNER_TEMP/smoke"
          cd "$RUNNER_TEMP/smoke"
          python -m venv venv
          PATH="$PWD/venv/bin:$PWD/venv/Scripts:$PATH"
          python -m pip install ./*.whl
          caseload --version
          caseload demo
          python -c "import caseload"
      - name: Archive the plain binary
        env:
          NAME: caseload-${{ matrix.target }}
          EXE: ${{ matrix.exe }}
        run: |
          python -m zipfile -e dist/*.whl unpacked
          mkdir "$NAME" assets
          cp unpacked/*.data/scripts/"caseload$EXE" LICENSE "$NAME"
          chmod +x "$NAME/caseload$EXE"
          "$NAME/caseload$EXE" --version
          cp dist/*.whl assets
          if [[ $EXE ]]; then python -m zipfile -c "assets/$NAME.zip" "$NAME"; else tar czf "assets/$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v7
        with: { name: "${{ matrix.target }}", path: assets, if-no-files-found: error }

  release:
    if: github.event_name == 'push'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: { merge-multiple: true }
      - name: Attach everything to a release, with checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum caseload* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes caseload* SHA256SUMS
