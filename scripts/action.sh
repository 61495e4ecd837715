#!/usr/bin/env bash
# The GitHub Action's gate: `check`, and then `diff` against the base commit. action.yml gives the inputs.
set -euo pipefail

hedgerow() { node "${HEDGEROW_BIN:-$GITHUB_ACTION_PATH/dist/hedgerow.js}" "$@"; }

work=$(mktemp -d "${RUNNER_TEMP:-/tmp}/hedgerow.XXXXXX")
report=$work/report.md
path=${INPUT_PATH:-.}
shared=()
[[ -z ${INPUT_INTENT:-} ]] || shared+=("--intent=$INPUT_INTENT")
[[ ${INPUT_ALLOW_INCOMPLETE:-} != true ]] || shared+=(--allow-incomplete)

# A name in the schema could otherwise pass for a command to the runner.
token=$(node -p 'crypto.randomUUID()')
echo "::stop-commands::$token"
trap 'echo "::$token::"' EXIT

checking=(--format=markdown "--fail-on=${INPUT_FAIL_ON:-vulnerable}")
[[ -z ${INPUT_PLAYGROUND:-} ]] || checking+=("--playground=$INPUT_PLAYGROUND")
[[ -z ${INPUT_SARIF:-} ]] || checking+=("--sarif-file=$INPUT_SARIF")
check_status=0
hedgerow check "${checking[@]}" ${shared[@]+"${shared[@]}"} -- "$path" > "$report" || check_status=$?
[[ -s $report ]] || printf '### Hedgerow: nothing was checked\n\nThe log of this step says why.\n' > "$report"

compare() {
  local old=$work/base
  # A checkout is shallow by default.
  git cat-file -e "$INPUT_BASE^{commit}" 2> /dev/null ||
    git fetch --quiet --no-tags --depth=1 --end-of-options origin "$INPUT_BASE" || return 2
  local commit
  commit=$(git rev-parse --quiet --verify --end-of-options "$INPUT_BASE^{commit}" || git rev-parse FETCH_HEAD) || return 2
  # By an index of its own, which leaves the checkout alone and, unlike an archive, obeys no export-ignore.
  GIT_INDEX_FILE=$work/index git read-tree "$commit" || return 2
  GIT_INDEX_FILE=$work/index git checkout-index --all "--prefix=$old/" || return 2
  old+=/$(git rev-parse --show-prefix)$(node -p 'path.relative(".", process.argv[1])' -- "$path")
  # A folder, such as the repository's root, is there before its first schema is.
  if [[ ! -e $old || (-d $old && -z $(find -H "$old" -iname '*.sql' -print -quit)) ]]; then
    printf '\nThe base commit has no schema at this path, so nothing was compared.\n'
    return 0
  fi
  echo
  hedgerow diff --format=markdown "--fail-on=${INPUT_DIFF_FAIL_ON:-wider}" ${shared[@]+"${shared[@]}"} -- "$old" "$path"
}

diff_status=
if [[ -n ${INPUT_BASE:-} ]]; then
  diff_status=0
  compare >> "$report" || diff_status=$?
fi

cat "$report"
cat "$report" >> "${GITHUB_STEP_SUMMARY:-/dev/null}"
printf 'check-status=%s\ndiff-status=%s\nreport=%s\n' "$check_status" "$diff_status" "$report" >> "${GITHUB_OUTPUT:-/dev/null}"
exit $((check_status > ${diff_status:-0} ? check_status : ${diff_status:-0}))
