// The arguments of the gated delta rule's kernels. src/device/delta-rule.ts describes them.
#pragma once

#include <cstdint>

namespace rlr {

struct ForestSpan;

enum DeltaPass { kDeltaOutputs, kDeltaValues, kDeltaKeys, kDeltaQueries };

constexpr int kDeltaHead = 128, kDeltaPartials = 4 * kDeltaHead, kCheckpointTokens = 64;

struct DeltaRule {
  int tokens, keyHeads, valueHeads, keySize, valueSize;
  const float *qkv, *gates, *decay;
  float* errors;    // null where no backward pass follows
  float* partials;  // null in the forward pass
};

struct DeltaLinks {
  int32_t checkpoint, firstChild, nextSibling;
};

struct DeltaScan {
  DeltaPass pass;
  int firstSpan, spanCount, firstHead, headCount;
  const ForestSpan* spans;
  const DeltaLinks* links;
  float* states;  // [slot][headCount][kDeltaHead * kDeltaHead]
  float* y;       // the outputs, or their gradient
};

}  // namespace rlr
