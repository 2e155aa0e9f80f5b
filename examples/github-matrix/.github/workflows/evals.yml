# Splits one suite over four machines. The shards apply no bar; the merge does.
name: Evals
on:
  workflow_dispatch:

permissions:
  contents: read

env:
  # Replace OWNER/validia with the repository that holds validia.
  INSTALLER: https://github.com/OWNER/validia/releases/latest/download/install.sh

defaults:
  run:
    shell: bash

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      # One shard's outage must not throw away what the others have paid for.
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - name: Install validia
        run: curl -fsSL "$INSTALLER" | sh -s -- --dir "$RUNNER_TEMP/bin" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Run a shard
        run: validia run evals/ticket-triage/suite.toml --reps 3 --shard "$SHARD" --output shard
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  merge:
    needs: shard
    # A skipped job counts as a passed check, so this one runs even when a shard failed, and names it.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - name: Install validia
        run: curl -fsSL "$INSTALLER" | sh -s -- --dir "$RUNNER_TEMP/bin" && echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      # Each goes into a folder of its own, as shards that began in the same second have the same name.
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - name: Merge the shards
        run: validia merge shards/*/* --fail-under 90 --output merged
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: run
          path: merged
          overwrite: true
