#!/usr/bin/env bash
# run.sh BUILD [LIBFUZZER_FLAG...] runs each fuzzer from its seed. The corpus grows, and a crash is left, in BUILD.
set -euo pipefail
here=$(dirname "$0")
declare -A seeds=([file_pattern]=$here/seeds/file_pattern [json]=$here/../data/schema1.json [ledger]=/dev/null
  [options]=$here/seeds/options [rules]=$here/../data/rules.supp [size]=$here/seeds/size
  [spirv]=$here/seeds/module.spv)

for name in ${FUZZERS:-${!seeds[@]}}; do
  corpus=$1/corpus/$name
  mkdir -p "$corpus"
  cp "${seeds[$name]}" "$corpus/seed"
  "$1/tests/fuzz/fuzz_$name" -timeout=30 -artifact_prefix="$1/$name-" "${@:2}" "$corpus" >"$corpus.log" 2>&1 ||
    { tail -60 "$corpus.log"; exit 1; }
  echo "fuzz_$name: $(tail -1 "$corpus.log")"
done
