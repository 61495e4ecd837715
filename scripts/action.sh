#!/usr/bin/env bash
# The GitHub Action's gate: `check`, and then `diff` against the base commit. action.yml gives the inputs.
set -euo pipefail

hedgerow() { node "${HEDGEROW_BIN:-$GITHUB_ACTION_PATH/dist/hedgerow.js}" "$@"; }

work=$(mktemp -d "${RUNNER_TEMP:-/tmp}/hedgerow.XXXXXX")
report=$work/report.md
path=${INPUT_PATH:-.}
shared=(--format=markdown)
[[ -z ${INPUT_INTENT:-} ]] || shared+=("--intent=$INPUT_INTENT")
[[ -z ${INPUT_BASELINE:-} ]] || shared+=("--baseline=$INPUT_BASELINE")
[[ ${INPUT_ALLOW_INCOMPLETE:-} != true ]] || shared+=(--allow-incomplete)

# A name in the schema could otherwise pass for a command to the runner. Only the annotations, which are escaped, are
# printed once commands are read again.
token=$(node -p 'crypto.randomUUID()')
touch "$work/check.annotations" "$work/diff.annotations"
echo "::stop-commands::$token"
trap 'echo "::$token::"; [[ ${INPUT_ANNOTATIONS:-true} != true ]] || cat "$work"/{check,diff}.annotations' EXIT

checking=("--fail-on=${INPUT_FAIL_ON:-vulnerable}" "--annotations-file=$work/check.annotations")
[[ -z ${INPUT_PLAYGROUND:-} ]] || checking+=("--playground=$INPUT_PLAYGROUND")
[[ -z ${INPUT_SARIF:-} ]] || checking+=("--sarif-file=$INPUT_SARIF")
check_status=0
hedgerow check "${shared[@]}" "${checking[@]}" -- "$path" > "$report" || check_status=$?
[[ -s $report ]] || printf '### Hedgerow: nothing was checked\n\nThe log of this step says why.\n' > "$report"

compare() {
  # A checkout is shallow by default.
  git cat-file -e "$INPUT_BASE^{commit}" 2> /dev/null ||
    git fetch --quiet --no-tags --depth=1 --end-of-options origin "$INPUT_BASE" || return 2
  local commit object
  commit=$(git rev-parse --quiet --verify --end-of-options "$INPUT_BASE^{commit}" || git rev-parse FETCH_HEAD) || return 2
  object=$commit:./$(node -p 'path.relative(".", fs.realpathSync(process.argv[1]))' -- "$path") || return 2
  # A folder, such as the repository's root, is there before its first schema is.
  if ! git cat-file -e "$object" 2> /dev/null ||
    { git ls-tree --full-tree -r -z --name-only "$object" > "$work/files" 2> /dev/null && ! grep -qiz '\.sql$' "$work/files"; }; then
    printf '\nThe base commit has no schema at this path, so nothing was compared.\n'
    return 0
  fi
  echo
  hedgerow diff "${shared[@]}" "--base=$commit" "--fail-on=${INPUT_DIFF_FAIL_ON:-wider}" \
    "--annotations-file=$work/diff.annotations" -- "$path"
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
