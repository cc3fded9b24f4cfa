name: Test

# A submission's pull request leaves the tables for the maintainer to publish, so verify.yml alone checks it.
on:
  push:
    branches: [main]
  pull_request:
    paths-ignore: ["leaderboard/submissions/**"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: .ci/run
