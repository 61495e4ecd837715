name: Try the Action

on:
  pull_request:
    paths: [action.yml, scripts/action.sh, .github/workflows/action.yml]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - id: hedgerow
        uses: ./
        with:
          path: test/cases/basics/signed-in-is-enough-fixed/schema.sql
          sarif: hedgerow.sarif
      - run: test "$DIFF_STATUS" = 0 && test -s hedgerow.sarif
        env:
          DIFF_STATUS: ${{ steps.hedgerow.outputs.diff-status }}
