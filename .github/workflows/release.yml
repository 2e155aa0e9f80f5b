# Pushing the tag vX.Y.Z builds every platform, tries the builds on their own systems, and only then publishes.
name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: The tag names the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: npm test
      - run: npm run release
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: release

  smoke:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-latest, archive: linux-x64.tar.gz }
          - { runner: ubuntu-24.04-arm, archive: linux-arm64.tar.gz }
          - { runner: macos-latest, archive: darwin-arm64.tar.gz }
          - { runner: macos-15-intel, archive: darwin-x64.tar.gz }
          - { runner: windows-latest, archive: windows-x64.zip }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: release
      - run: npm ci
      - name: Unpack
        working-directory: release
        env:
          ARCHIVE: validia-${{ matrix.archive }}
        run: if [[ $ARCHIVE == *.zip ]]; then unzip "$ARCHIVE"; else tar -xzf "$ARCHIVE"; fi
      - run: npx bun test --timeout 60000 ./test/smoke.test.ts
        env:
          SMOKE_BINARY: ${{ github.workspace }}/release/validia${{ runner.os == 'Windows' && '.exe' || '' }}

  publish:
    needs: smoke
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: release
      - run: gh release create "$GITHUB_REF_NAME" release/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
