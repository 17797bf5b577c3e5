# Builds this project's kernels, and keeps spvforge's cache from one run to the next.
name: kernels

on: [push, pull_request]

env:
  SPVFORGE_CACHE_DIR: ${{ github.workspace }}/.spvforge-cache
  SPVFORGE_CACHE_MAX_SIZE: 200M
  # With a cache server, set these too. Pull requests then read from it and upload nothing.
  SPVFORGE_REMOTE_CACHE: ${{ vars.SPVFORGE_REMOTE_CACHE }}
  SPVFORGE_REMOTE_TOKEN: ${{ secrets.SPVFORGE_REMOTE_TOKEN }}
  SPVFORGE_REMOTE_READ_ONLY: ${{ github.event_name == 'pull_request' }}

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: sudo apt-get update && sudo apt-get install -y spirv-tools
      # The repository variable says where your spvforge comes from, such as "spvforge[host] @ git+https://...".
      - run: pip install "$REQUIREMENT"
        env:
          REQUIREMENT: ${{ vars.SPVFORGE_REQUIREMENT }}
      # A saved cache is never updated, so each commit saves its own and starts from the newest.
      - uses: actions/cache@v4
        with:
          path: ${{ env.SPVFORGE_CACHE_DIR }}
          key: spvforge-${{ github.sha }}
          restore-keys: spvforge-
      - run: spvforge build --validate --explain
      - run: spvforge cache prune --unused-since 14d
