#!/usr/bin/env bash
# demo.sh FOLDER [PRETRAIN OPTION...]: from a short Czech text to a language model, an entity model and a tagged page.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
kronika=${KRONIKA:-$root/bin/kronika}
text=$root/examples/demo/chronicle.txt
folder=${1:?usage: demo.sh FOLDER [PRETRAIN OPTION...]}
shift

run() {
  printf '\n$ kronika %s\n' "$*" >&2
  "$kronika" "$@"
}

# Only a folder that an earlier demo marked is replaced.
if [ -e "$folder/demo.yaml" ]; then
  rm -rf "$folder"/{tokenizer,data,run,ner}
elif [ -n "$(ls -A "$folder" 2>/dev/null)" ]; then
  echo "demo.sh: $folder holds other files; name a new folder" >&2
  exit 1
fi
mkdir -p "$folder"
cat >"$folder/demo.yaml" <<'YAML'
layers: 2
hidden_size: 128
batch_size: 32
steps: 2000
YAML

run tokenizer train "$text" --vocab-size 1000 -o "$folder/tokenizer"
run prepare "$text" --tokenizer "$folder/tokenizer" --length 16 --validation-share 0.05 -o "$folder/data"
run pretrain "$folder/demo.yaml" --data "$folder/data" -o "$folder/run" "$@"
run fill-mask --model "$folder/run/model" "Starosta obce <mask> Novák"
run finetune --model "$folder/run/model" --train "$root/examples/demo/entities.txt" --batch-size 4 --epochs 30 \
  -o "$folder/ner"
run tag --model "$folder/ner/model" "$root/examples/demo/page.txt" --highlight
