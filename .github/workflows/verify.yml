name: Verify submissions

# pull_request, never pull_request_target: a fork's run gets no secrets and a read-only token.
on:
  pull_request:
    paths: ["leaderboard/**"]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - name: Check out the verifier from the base branch
        uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: trusted
          persist-credentials: false
      - name: Check out the pull request, as data
        uses: actions/checkout@v7
        with:
          path: proposed
          fetch-depth: 2
          persist-credentials: false
      - name: A submitter adds submissions and changes nothing else
        if: ${{ !contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.pull_request.author_association) }}
        run: |
          git -C proposed diff --name-status --no-renames HEAD^1 HEAD > changes.txt
          if grep --invert-match --perl-regexp '^A\tleaderboard/submissions/' changes.txt; then
            echo "These changes are for a maintainer to make. Add new folders under leaderboard/submissions alone."
            exit 1
          fi
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: pip install --constraint trusted/constraints.txt ./trusted
      - run: slbench verify --board proposed/leaderboard
