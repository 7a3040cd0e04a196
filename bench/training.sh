#!/usr/bin/env bash
# training.sh DATA [PRESET]: on the CPU, how two ranks scale, and how long a checkpoint holds training up.
set -euo pipefail

kronika=${KRONIKA:-$(dirname "$0")/../build/bin/kronika}
data=${1:?usage: training.sh DATA [PRESET], where DATA comes from kronika prepare}
model=(--preset "${2:-mini}" --device cpu)

rate() {
  "$kronika" bench pretrain "${model[@]}" --vocab-size 12000 --batch-size 16 --micro-batch-size 2 --warmup-steps 1 \
    --threads 1 --ranks "$1" | awk '$1 == "tokens_per_second" { print $2 }'
}
one=$(rate 1)
two=$(rate 2)
awk -v one="$one" -v two="$two" 'BEGIN { printf "1 rank: %d tokens/s; 2 ranks: %d, or %.2fx\n", one, two, two / one }'

# Steps of one sample are the worst case: an update has to wait until the weights before it are written.
run=$(mktemp -d -p .)
trap 'rm -rf "$run"' EXIT
"$kronika" pretrain "${model[@]}" --data "$data" --batch-size 1 --steps 16 --checkpoint-every 5 --evaluate-every 16 -o "$run" 2>&1 |
  sed -n 's/.*held training up for \([0-9.]*\) s.*/\1/p' |
  awk '{ printf "a checkpoint holds training up for %.3f s, or %.3f%% of 15 minutes\n", $1 / 4, $1 / 4 / 9 }'
