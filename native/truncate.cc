// Top-k, top-p and min-p, sorting only the ids that can matter.
#include <algorithm>
#include <cmath>

#include "kernels.h"

namespace rlr {

int sampleTruncated(const Softmax& softmax, Truncation truncation, const float* logits, const RowStatistics& row,
                    double uniform, int32_t* candidates) {
  const auto probability = [&](int id) {
    return std::exp(double(logits[id] - row.peak) * softmax.inverseTemperature - row.logSum);
  };
  const auto natsBelowPeak = [&](int id) { return double(row.peak - logits[id]) * softmax.inverseTemperature; };
  const auto massOf = [&](int count) {
    double mass = 0;
    for (int index = 0; index < count; index++) mass += probability(candidates[index]);
    return mass;
  };

  // Min-p keeps the ids within so many nats of the peak. Top-p after top-k needs the mass of all k.
  const double reach = -std::log(truncation.minP);
  const bool needsAllK = truncation.topK > 0 && truncation.topP < 1;

  // Widen a window below the peak until it holds all that the truncation could keep.
  int count = 0;
  for (float nats : {5.0f, 8.0f, 12.0f, 20.0f, INFINITY}) {
    const float floor = row.peak - nats / softmax.inverseTemperature;
    count = 0;
    for (int id = 0; id < softmax.vocabulary; id++) {
      if (logits[id] >= floor) candidates[count++] = id;
    }
    if (nats > reach && !needsAllK) break;
    if (truncation.topK > 0 ? count >= truncation.topK : massOf(count) >= truncation.topP) break;
  }
  if (count == 0) return 0;  // No logit is a number; the caller sees that in the log-probability.

  int kept = truncation.topK > 0 ? std::min(count, truncation.topK) : count;
  std::partial_sort(candidates, candidates + kept, candidates + count,
                    [&](int a, int b) { return logits[a] > logits[b] || (logits[a] == logits[b] && a < b); });

  // Top-p applies to what top-k left, and min-p comes last, as in transformers.
  const double wanted = truncation.topP * (truncation.topK > 0 ? massOf(kept) : 1.0);
  double mass = 0;
  for (int index = 0; index < kept; index++) {
    mass += probability(candidates[index]);
    if (mass >= wanted || (index + 1 < kept && natsBelowPeak(candidates[index + 1]) > reach)) kept = index + 1;
  }

  double remaining = uniform * mass;
  for (int index = 0; index < kept - 1; index++) {
    remaining -= probability(candidates[index]);
    if (remaining < 0) return candidates[index];
  }
  return candidates[kept - 1];
}

// An insertion sort that most ids fail to enter. It stays in bounds whatever NaN does to the comparisons.
void topIds(const float* logits, int vocabulary, int count, int32_t* ids) {
  for (int id = 0; id < vocabulary; id++) {
    if (id >= count && !(logits[id] > logits[ids[count - 1]])) continue;
    int at = std::min(id, count - 1);
    for (; at > 0 && logits[id] > logits[ids[at - 1]]; at--) ids[at] = ids[at - 1];
    ids[at] = id;
  }
}

}  // namespace rlr
