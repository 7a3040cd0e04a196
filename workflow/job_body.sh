# shellcheck shell=bash disable=SC2154
# One job of a chain. Each job follows the one before it, however that ended, and reads in jobs/state whether to train.
KRONIKA_JOB_START=$(date +%s.%N)
export KRONIKA_JOB_START
jobs=$run/jobs
mkdir -p "$jobs" && touch "$jobs/state" "$jobs/chain" || exit 1
echo "kronika: this job's log is $jobs/$id.log"
exec >>"$jobs/$id.log" 2>&1
echo "job $id starts on $(hostname) at $(date)"

set_state() {
  echo "$id $1 $losses" >"$jobs/state.$id" && mv "$jobs/state.$id" "$jobs/state"
}

later_jobs() {
  awk -v id="$id" 'found; $0 "" == id "" { found = 1 }' "$jobs/chain"
}

# Where a node cannot cancel jobs, the spare ones start, read the state and end at once.
end_chain() {
  echo "the chain ends: $2"
  set_state ended
  later_jobs | tac | xargs -r timeout 60 "$cancel"
  exit "$1"
}

newest_checkpoint() {
  find "$run/checkpoints" -name 'step-*.safetensors' 2>/dev/null | sort -V | tail -n 1
}

read -r last_job last_state losses <"$jobs/state"
job_before=$(awk -v id="$id" '$0 "" == id "" { print last } { last = $0 }' "$jobs/chain")
if [ "$last_state" = running ] && { [ "$last_job" = "$id" ] || [ "$last_job" = "$job_before" ]; }; then
  losses=$((losses + 1))
  [ "$losses" -le 3 ] || end_chain 1 "$losses jobs in a row were lost"
  echo "job $last_job was lost; going on from its last checkpoint"
elif [ -z "$job_before" ] || [ "$last_job" = "$id" ] || [ "$last_job $last_state" = "$job_before continue" ]; then
  losses=0
else
  end_chain 0 "job $job_before was the last, or was deleted"
fi
set_state running

# qdel and the end of the walltime send the same signal; only the clock tells them apart. KILL follows in seconds.
deleted=
trainer=
on_term() {
  [ -z "$trainer" ] || kill -TERM "$trainer" 2>/dev/null
  if [ $((SECONDS + 1 + (walltime < 2400 ? walltime / 20 : 120))) -lt "$walltime" ]; then
    deleted=yes
    set_state ended
  fi
}
trap on_term TERM

# Only a copy of the data goes to scratch. Checkpoints and results are written straight to lasting storage.
if [ -n "$scratch" ] && staged=$(mktemp -d "$scratch/kronika.XXXXXX"); then
  trap 'rm -rf "$staged"' EXIT
  if cp -RL "$data/." "$staged"; then data=$staged; else echo "the data is read in place"; fi
fi

before=$(newest_checkpoint)
status=75
if [ -z "$deleted" ]; then
  "$kronika" pretrain --data "$data" --output "$run" "${options[@]}" &
  trainer=$!
  # A trapped signal ends a wait early.
  until wait "$trainer"; status=$?; ! kill -0 "$trainer" 2>/dev/null; do :; done
  [ "$status" -le 128 ] || { wait "$trainer"; status=$?; }
fi

[ "$status" -ne 0 ] || end_chain 0 "the model is $run/model"
[ -z "$deleted" ] || end_chain 1 "the job was deleted; submit again to go on"
[ "$status" -eq 75 ] || end_chain "$status" "kronika failed with status $status"
[ "$(newest_checkpoint)" != "$before" ] || end_chain 1 "the job made no progress; it needs a longer walltime"

set_state continue
if [ -z "$(later_jobs)" ]; then
  # The chain has run out. Some clusters let a node submit, and then it grows by one.
  if next=$(timeout 60 "${submit[@]}" "$follow$id" "$jobs/job.sh"); then
    printf '%s\n' "$id" "${next%%;*}" >"$jobs/chain"
  else
    echo "training is not done and no job is left; run the same kronika submit to go on"
    exit 75
  fi
fi
echo "job $(later_jobs | head -n 1) goes on"
