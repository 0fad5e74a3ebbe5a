// The distribution of a row of float32 logits. The sampler and the trainer share this code, so they score alike.
#pragma once

#include "device.h"

// A row is first summed in stretches of this many ids, so that it is read only once.
constexpr int kStretch = 1024;
constexpr int kHeadThreads = 128, kHeadWarps = kHeadThreads / kWarp;

// With z = (logit - peak) / temperature: the sums of exp(z) and of z exp(z).
struct Stretch {
  float peak, mass, moment;
};

struct Distribution {
  float peak, logSum, entropy;

  DEVICE float logProb(float logit, float coldness) const { return (logit - peak) * coldness - logSum; }
};

// Row r's logits begin at r * pitch, where the pitch is a multiple of 8. `coldness` is 1 / temperature.
struct Logits {
  const float* values;
  const Stretch* stretches;
  int vocabulary, count;
  float coldness;

  DEVICE Logits(const float* logits, const Stretch* all, int pitch, int vocabulary, float coldness, size_t row)
      : values(logits + row * pitch),
        stretches(all + row * divideUp(vocabulary, kStretch)),
        vocabulary(vocabulary),
        count(divideUp(vocabulary, kStretch)),
        coldness(coldness) {}

  DEVICE float weight(float logit, float peak) const { return fastExp((logit - peak) * coldness); }

  // A whole warp calls it.
  DEVICE Distribution distribution() const {
    float peak = -infinity(), mass = 0, moment = 0;
    for (int at = lane(); at < count; at += kWarp) peak = fmaxf(peak, stretches[at].peak);
    peak = largestOfLanes(peak);
    for (int at = lane(); at < count; at += kWarp) {
      const Stretch own = stretches[at];
      const float share = weight(own.peak, peak);
      mass = fmaf(share, own.mass, mass);
      moment = fmaf(share, fmaf((own.peak - peak) * coldness, own.mass, own.moment), moment);
    }
    mass = sumOfLanes(mass);
    const float logSum = logf(mass);
    return {peak, logSum, logSum - sumOfLanes(moment) / mass};
  }
};

// What a sampler gives for each row.
struct Sample {
  int id;
  float logProb, entropy;
};
