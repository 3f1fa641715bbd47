#!/usr/bin/env bash
# Tunes a list of matrix files, one on each line, as a Slurm job array. Task I of
# N takes every Nth line, and has a cache of its own.
#
#   sbatch --wait --array=0-7 tune-array.sbatch 8 list.txt caches --op spmm --width 32
#   sd-run cache merge caches/*
#
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
set -euo pipefail

shard=${SLURM_ARRAY_TASK_ID:-}
if [ $# -lt 4 ] || ! [[ $shard =~ ^[0-9]+$ && $1 =~ ^[0-9]+$ ]] || [ "$shard" -ge "$1" ]; then
  echo "usage: sbatch --array=0-(N-1) tune-array.sbatch N LIST FOLDER TUNE_OPTION..." >&2
  exit 2
fi
# N is given, so that a task that is submitted again alone has the same share.
share=$(awk -v i="$shard" -v n="$1" 'NF && count++ % n == i' <"$2")
export SPARSEDITTO_TUNING_CACHE=$3/$shard
mkdir -p "$SPARSEDITTO_TUNING_CACHE"

status=0
while IFS= read -r matrix; do
  # One bad file does not cost the others their results.
  [ -z "$matrix" ] || sd-run tune "${matrix%$'\r'}" "${@:4}" </dev/null || status=1
done <<<"$share"
exit $status
