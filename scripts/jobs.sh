#!/usr/bin/env bash
# Prints how many compilers fit the cores and the memory that this machine or batch job grants.
set -eu

readonly mebibytes_per_job=1536

# The least of the arguments that are positive whole numbers.
least() { printf '%s\n' "$@" | grep -E '^[1-9][0-9]*$' | sort -n | head -n 1; }

cores=$(least "$(env -u OMP_NUM_THREADS nproc)" "${PBS_NCPUS-}" "${SLURM_CPUS_PER_TASK-}" "${SLURM_CPUS_ON_NODE-}")
bytes=$(least "$(awk '/^MemAvailable:/ { printf "%.0f", $2 * 1024 }' /proc/meminfo)" "${PBS_RESC_MEM-}" \
  "$(cat /sys/fs/cgroup/memory.max 2>/dev/null)")
mebibytes=$(least $((bytes >> 20)) "${SLURM_MEM_PER_NODE-}" $((${SLURM_MEM_PER_CPU:-0} * cores)))
least "$cores" $((mebibytes < mebibytes_per_job ? 1 : mebibytes / mebibytes_per_job))
