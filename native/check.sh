#!/usr/bin/env bash
# Runs the kernel tests on builds that `npm install` does not make. Needs Linux on x86-64, and `npm run build` first.
#
#   native/check.sh sanitize     AddressSanitizer and UBSan, on every instruction set that this processor has
#   native/check.sh avx512       the same, with the AVX-512 kernels' 16 lanes and bfloat16 emulated in plain C++
#   native/check.sh arm <root>   NEON, cross-compiled and run under qemu-user; <root> holds an arm64 usr/bin/node
#   native/check.sh cuda         the CUDA kernels on the emulator, under the sanitizers, with copies that land late
set -euo pipefail
cd "$(dirname "$0")/.."

mode=${1:?name a mode: sanitize, avx512, arm or cuda}
out=native/build/$mode
compiler=${CXX:-c++}
flags=(-std=gnu++20 -fPIC -ffp-contract=off -fno-math-errno -fno-strict-aliasing -Wall -Wextra -Werror -Wno-psabi
  -DNAPI_VERSION=8 -DNAPI_CPP_EXCEPTIONS -isystem "$(node -p "require('node-addon-api').include_dir")"
  -isystem "$(node -p 'path.resolve(process.execPath, "../../include/node")')")
sanitizers=(-O1 -g1 '-fsanitize=address,undefined' -fno-sanitize-recover=all)
tests=(device/cpu/{kernels,policy-kernels,recurrent,delta-rule,bounds})
avx2='-mavx2 -mfma'
avx512="$avx2 -mavx512f -mavx512bw -mavx512dq -mavx512vl"
run=(env ASAN_OPTIONS=detect_leaks=0 "LD_PRELOAD=$($compiler -print-file-name=libasan.so):$($compiler -print-file-name=libstdc++.so)" node)

case $mode in
sanitize)
  flags+=("${sanitizers[@]}")
  sets=("avx2.cc $avx2" "avx512.cc $avx512" "avx512bf16.cc $avx512 -mavx512bf16")
  ;;
avx512)
  flags+=("${sanitizers[@]}" -DRLR_EMULATE_AVX512)
  tests+=(inference/forest families/transformers)
  sets=("avx2.cc $avx2" "avx512.cc $avx2" "avx512bf16.cc $avx2")
  ;;
arm)
  compiler=aarch64-linux-gnu-g++
  flags+=(-O3)
  sets=(neon.cc)
  run=(qemu-aarch64 -L "${2:?name the folder that holds an arm64 Node}" "$2/usr/bin/node")
  ;;
cuda)
  # The emulator's fibers keep their frames on their own stacks.
  run[1]+=:detect_stack_use_after_return=0
  RLR_TEST_STRICT=1 RLR_EMULATE_SANITIZE=1 RLR_EMULATE_COPIES=late "${run[@]}" --test --test-concurrency=2 \
    test/device/cuda/{kernels,model,recurrent,delta-rule,experts,policy}.cuda.test.js
  exit
  ;;
*)
  echo "unknown mode: $mode" >&2
  exit 2
  ;;
esac

rm -rf "$out" && mkdir -p "$out"
for source in "${sets[@]/#/native/isa/}" native/isa/portable.cc native/*.cc native/bindings/*.cc; do
  file=${source%% *}
  echo "$source -o $out/${file//\//-}.o"
done | xargs -L 1 -P "$(nproc)" "$compiler" "${flags[@]}" -c
"$compiler" "${flags[@]}" -shared -pthread "$out"/*.o -o "$out/rlr.node"

for name in "${tests[@]}"; do
  RLR_PEER_PYTHON=none RLR_ADDON=$PWD/$out/rlr.node "${run[@]}" "test/$name.test.js"
done
