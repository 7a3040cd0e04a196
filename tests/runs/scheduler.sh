#!/usr/bin/env bash
# A stand-in for PBS and Slurm, called through links named after their commands, with its queue in $QUEUE.
# As `run_next`, it runs the oldest queued job: at the walltime or at a qdel, every process of the job gets TERM, and
# KILL 10 seconds later. Nodes cannot submit jobs unless $NODES_SUBMIT is set, nor cancel them if $NODES_CUT_OFF is.
set -u

job_processes() {
  grep -lsxzF "QUEUED_JOB=$QUEUE/$1" /proc/[0-9]*/environ | cut -d/ -f3
}

signal_job() {
  job_processes "$2" | xargs -r kill "-$1" 2>/dev/null
}

case $(basename "$0") in
qsub | sbatch)
  [ -z "${QUEUED_JOB:-}" ] || [ -n "${NODES_SUBMIT:-}" ] || exit 1
  id=$((100 + $(find "$QUEUE" -name '*.script' | wc -l)))
  [ "$(basename "$0")" = sbatch ] || id=$id.server
  cp "${*: -1}" "$QUEUE/$id.script"
  echo "$*" >"$QUEUE/$id.arguments"
  touch "$QUEUE/$id.queued"
  echo "$id"
  ;;
qstat | squeue)
  ls "$QUEUE/${*: -1}.queued"
  ;;
qdel | scancel)
  [ -z "${QUEUED_JOB:-}" ] || [ -z "${NODES_CUT_OFF:-}" ] || exit 1
  for id in "$@"; do
    rm -f "$QUEUE/$id.queued"
    touch "$QUEUE/$id.deleted"
  done
  ;;
run_next)
  id=$(basename "$(find "$QUEUE" -name '*.queued' | sort | head -n 1)" .queued)
  [ -n "$id" ] || exit 99
  walltime=$(sed -n 's/^#.*time=00:00:0\?//p' "$QUEUE/$id.script")
  mkdir -p "$QUEUE/scratch dir"
  (cd / && QUEUED_JOB=$QUEUE/$id PBS_JOBID=$id SLURM_JOB_ID=$id SCRATCHDIR="$QUEUE/scratch dir" \
    exec bash "$QUEUE/$id.script") &
  job=$!
  start=${EPOCHREALTIME/[.,]/}
  term=
  while kill -0 $job 2>/dev/null; do
    now=${EPOCHREALTIME/[.,]/}
    if [ -e "$QUEUE/node-lost" ] || { [ -n "$term" ] && ((now - term > 10000000)); }; then
      rm -f "$QUEUE/node-lost"
      kill -KILL $job
      break
    elif [ -z "$term" ] && { [ -e "$QUEUE/$id.deleted" ] || ((now - start > ${walltime:-9999} * 1000000)); }; then
      term=$now
      signal_job TERM "$id"
    fi
    sleep 0.05
  done
  signal_job KILL "$id"
  rm -f "$QUEUE/$id.queued"
  wait $job
  ;;
esac
