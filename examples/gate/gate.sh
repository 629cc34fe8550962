#!/usr/bin/env bash
# Runs a study, and compares its `candidate` with its `baseline`. Exits with 0 only on a pass.
#
#   gate.sh STUDY OUT --margin 0.25 [other options of `caseload compare`]
#
# Writes OUT/run, OUT/junit.xml and OUT/comparison.txt. Use a new OUT for each commit.
# Exit codes 0 to 4 are caseload's, and 5 is anything unexpected.
set -u

caseload=${CASELOAD:-caseload} # the program's name or path
attempts=${GATE_ATTEMPTS:-3}   # tries in all, while the exit code is 3
pause=${GATE_PAUSE:-60}        # seconds between tries

if (($# < 3)) || [[ ! $attempts =~ ^[1-9][0-9]*$ || ! $pause =~ ^[0-9]+$ ]]; then
  echo "usage: [GATE_ATTEMPTS=3] [GATE_PAUSE=60] gate.sh STUDY OUT --margin M [options of caseload compare]" >&2
  exit 2
fi
study=$1
out=$2
shift 2
mkdir -p "$out" || exit 2

# On GitHub, a log line that starts with :: is a command. Turn that off while models' words may be printed.
token=gate-$RANDOM$RANDOM$RANDOM$RANDOM
if [[ ${GITHUB_ACTIONS:-} ]]; then echo "::stop-commands::$token"; fi

# finish CODE TITLE ADVICE
finish() {
  if [[ -s $out/comparison.txt ]]; then cat "$out/comparison.txt"; fi
  if [[ ${GITHUB_ACTIONS:-} ]]; then
    local level=error
    if (($1 == 0)); then level=notice; fi
    printf '\n::%s::\n::%s title=%s::%s\n' "$token" "$level" "$2" "$3"
  else
    echo "$2: $3"
  fi
  if [[ ${GITHUB_STEP_SUMMARY:-} ]]; then
    printf '## %s\n\n%s\n\n' "$2" "$3" >>"$GITHUB_STEP_SUMMARY"
    # An indented code block, since quoted text could close a fenced one.
    if [[ -s $out/comparison.txt ]]; then
      head -c 100000 "$out/comparison.txt" | tr -d '\r' | sed 's/^/    /' >>"$GITHUB_STEP_SUMMARY"
    fi
  fi
  exit "$1"
}

# caseload answers a signal with exit code 3, which must not start another try.
# shellcheck disable=SC2329 # called by the trap
stop() {
  local child
  for child in $(jobs -p); do kill -TERM "$child" 2>/dev/null; done
  wait
  finish 3 "Interrupted" "Finished work is kept. Run the job again to resume."
}
trap stop INT TERM

# The shell handles a signal at once only while it is in `wait`.
interruptible() {
  "$@" &
  wait $!
}

for ((attempt = 1; ; attempt++)); do
  rm -f "$out/junit.xml" "$out/comparison.txt"
  step=run
  interruptible "$caseload" run "$study" --out "$out/run"
  code=$?
  if ((code == 0)); then
    step=compare
    "$caseload" compare "$out/run" --baseline baseline --candidate candidate --junit "$out/junit.xml" "$@" \
      >"$out/comparison.txt"
    code=$?
  fi
  if ((code != 3 || attempt >= attempts)); then break; fi
  echo "Try $attempt of $attempts was incomplete. Resuming in $pause s."
  interruptible sleep "$pause"
done

case $step:$code in
  compare:0) finish 0 "Pass" "The candidate passed every check." ;;
  compare:1) finish 1 "Regression" "The candidate is worse than the baseline, or broke a limit. Read the comparison and report.html." ;;
  *:2) finish 2 "Invalid input" "caseload $step refused its input. Correct the error shown in the log." ;;
  run:3) finish 3 "Incomplete" "The run is unfinished after try $attempt. Fix the cause shown in the log, then run the job again to resume." ;;
  compare:3) finish 3 "Incomplete" "The run finished, but could not be compared. If coverage is low, look for filtered, empty or void sessions in report.html." ;;
  compare:4) finish 4 "Inconclusive" "The candidate is not shown to be as good as the baseline. The comparison says which check did not hold." ;;
  *) finish 5 "Unexpected exit" "caseload $step exited with $code. It may be missing, or have crashed or been killed. Read the log, then run the job again to resume." ;;
esac
