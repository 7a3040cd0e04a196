#!/usr/bin/env bash
# startup.sh MODEL...: the seconds that `kronika tag` takes for one short sentence on the CPU, from start to exit.
# Each figure is the median of five runs after one that brings the files into the cache.
set -euo pipefail
kronika=${KRONIKA:-$(dirname "$0")/../build/bin/kronika}
TIMEFORMAT=%R

for model; do
  for precision in bf16 int8 fp32; do
    tag() { "$kronika" tag --model "$model" --device cpu --precision "$precision" <<<'Jan Novák žije v Praze.'; }
    tag >/dev/null
    median=$(for _ in 1 2 3 4 5; do { time tag &>/dev/null; } 2>&1; done | sort -n | sed -n 3p)
    echo "$model $precision $median"
  done
done
