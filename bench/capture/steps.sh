# shellcheck shell=bash
# shellcheck disable=SC2154  # `run` sets out, work, jobs and the limits.
# Runs commands within the time limits, and records them as sections of the capture's files.

readonly FORMAT_VERSION=1
readonly MOST_SECTION_BYTES=1000000
readonly MOST_LOG_LINES=12
failures=0

# within SECONDS PREFIX COMMAND...
# Leaves PREFIX.out, PREFIX.err, and PREFIX.status with the outcome and the seconds taken.
within() {
  local seconds=$1 prefix=$2 start=$SECONDS outcome=ok status=0
  shift 2
  if ((seconds > time_limit - SECONDS)); then seconds=$((time_limit - SECONDS)); fi
  : >"$prefix.out"
  : >"$prefix.err"
  if ((seconds <= 0)); then
    outcome='skipped: no time left'
  else
    # In the background, so that a signal to the script need not wait for the command.
    timeout --kill-after=2 "$seconds" "$@" </dev/null >"$prefix.out" 2>"$prefix.err" &
    echo $! >"$prefix.pid"
    wait $! 2>/dev/null || status=$?
    rm -f "$prefix.pid"
    if (((status == 124 || status == 137) && SECONDS - start >= seconds)); then
      outcome='timed out'
    elif ((status != 0)); then
      outcome="failed: status $status"
    fi
  fi
  printf '%s\t%d\n' "$outcome" $((SECONDS - start)) >"$prefix.status"
}

succeeded() { [[ $(cut -f1 "$1.status") == ok ]]; }

# in_parallel COMMAND...  Waits first until fewer than $jobs are running.
in_parallel() {
  while (($(jobs -pr | wc -l) >= jobs)); do wait -n; done
  "$@" &
}

# Ends the commands that `within` has started. timeout passes the signal on to their children.
stop_commands() {
  local file
  for file in "$work"/*.pid; do
    if [[ -f $file ]]; then kill "$(<"$file")" 2>/dev/null; fi
  done
  wait
}

# record STEP CHECKSUM PREFIX [OUTPUT]
# Adds a section to the file that the step's first word names, and replaces that file by rename.
record() {
  local step=$1 checksum=$2 prefix=$3 output=${4:-$3.out} file=${1%%/*}.txt
  [[ -f $work/$file ]] || echo "warpwise-capture $FORMAT_VERSION" >"$work/$file"
  {
    printf '@ %s\t%s\t%s\n' "$step" "$(<"$prefix.status")" "$checksum"
    # The last expression ends an unfinished line.
    # shellcheck disable=SC1003
    head -c "$MOST_SECTION_BYTES" "$output" | sed -e 's/^[@!]/ &/' -e '$a\'
    if ! succeeded "$prefix"; then
      failures=$((failures + 1))
      { [[ $output == "$prefix.out" ]] || cat "$prefix.out"; cat "$prefix.err"; } |
        tail -n "$MOST_LOG_LINES" | cut -c1-300 | sed 's/^/! /' | tee "$work/log"
    fi
  } >>"$work/$file"
  { cp "$work/$file" "$out/$file.part" && mv "$out/$file.part" "$out/$file"; } ||
    refuse "cannot write $out/$file"
  printf '%4d s  %-44s %s\n' "$SECONDS" "$step" "$(cut -f1 "$prefix.status")" >&2
  succeeded "$prefix" || cat "$work/log" >&2
}
