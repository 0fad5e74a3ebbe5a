// From rows of logits to log-probabilities and entropies, back again, and to draws from the whole distribution.
#include "softmax.h"

// A warp takes a stretch. The grid is rows by stretches.
KERNEL(sumStretches, kHeadThreads, 0)
(const float* logits, Stretch* stretches, int pitch, int vocabulary, float coldness) {
  awaitInputs();
  const int count = divideUp(vocabulary, kStretch), index = blockIdx.y * kHeadWarps + warp();
  if (index >= count) return;
  constexpr int kLoads = kStretch / (4 * kWarp);
  const auto idOf = [&](int part) { return index * kStretch + (part * kWarp + lane()) * 4; };
  Floats<4> values[kLoads];
  UNROLL for (int part = 0; part < kLoads; part++) {
    values[part] = idOf(part) < vocabulary ? load<4>(logits + size_t(blockIdx.x) * pitch + idOf(part)) : Floats<4>{};
  }
  const auto forLogits = [&](auto body) {
    UNROLL for (int i = 0; i < 4 * kLoads; i++) {
      if (idOf(i / 4) + i % 4 < vocabulary) body(values[i / 4][i % 4]);
    }
  };
  float peak = -infinity(), mass = 0, moment = 0;
  forLogits([&](float logit) { peak = fmaxf(peak, logit); });
  peak = largestOfLanes(peak);
  forLogits([&](float logit) {
    const float shifted = (logit - peak) * coldness, weight = fastExp(shifted);
    mass += weight;
    moment = fmaf(weight, shifted, moment);
  });
  const Stretch sums = {peak, sumOfLanes(mass), sumOfLanes(moment)};
  if (lane() == 0) stretches[size_t(blockIdx.x) * count + index] = sums;
}

// Row r is asked for ids[offsets[r]] to ids[offsets[r + 1] - 1]. A block is one warp, and takes a row.
KERNEL(readTargets, kWarp, 0)
(const float* logits, const Stretch* stretches, int pitch, int vocabulary, float coldness, const int* offsets,
 const int* ids, Distribution* distributions, float* logProbs, float* entropies) {
  awaitInputs();
  const int index = blockIdx.x;
  const Logits row(logits, stretches, pitch, vocabulary, coldness, index);
  const Distribution distribution = row.distribution();
  for (int at = offsets[index] + lane(); at < offsets[index + 1]; at += kWarp) {
    logProbs[at] = distribution.logProb(row.values[ids[at]], coldness);
  }
  if (lane() > 0) return;
  distributions[index] = distribution;
  entropies[index] = distribution.entropy;
}

// d log p(t) / d z(j) = [j = t] - p(j), and d entropy / d z(j) = -p(j) (log p(j) + entropy), for z = logit / T.
// The grid is rows by any number of blocks, which share a row.
KERNEL(logitGradients, kPackThreads, 0)
(const float* logits, int pitch, int vocabulary, float coldness, const int* offsets, const int* ids,
 const Distribution* distributions, const float* dLogProbs, const float* dEntropies, Real* dLogits) {
  awaitInputs();
  const int row = blockIdx.x, begin = offsets[row], end = offsets[row + 1];
  const Distribution distribution = distributions[row];
  float total = 0;
  for (int at = begin; at < end; at++) total += dLogProbs[at];
  const float slope = -dEntropies[row] * coldness, offset = fmaf(slope, distribution.entropy, -total * coldness);
  for (int first = (blockIdx.y * kPackThreads + threadIdx.x) * 8; first < pitch;
       first += gridDim.y * kPackThreads * 8) {
    Floats<8> values = load<8>(logits + size_t(row) * pitch + first);
    UNROLL for (int i = 0; i < 8; i++) {
      const float logProb = distribution.logProb(values[i], coldness);
      values[i] = first + i < vocabulary ? fastExp(logProb) * fmaf(slope, logProb, offset) : 0;
    }
    for (int at = begin; at < end; at++) {
      const unsigned own = ids[at] - first;
      if (own >= 8) continue;
      UNROLL for (unsigned i = 0; i < 8; i++) values[i] += i == own ? dLogProbs[at] * coldness : 0;
    }
    store(dLogits + size_t(row) * pitch + first, values);
  }
}

// The index at which the running sum of weights passes a `share` of their total, and never one whose weight is 0.
// `share` is left as the share of that weight. Each round narrows the search to one lane's part.
template <class WeightOf>
DEVICE int walkWeights(int begin, int end, double& share, WeightOf weightOf) {
  while (end - begin > 1) {
    const int part = divideUp(end - begin, kWarp), first = begin + lane() * part;
    float own = 0;
    _Pragma("unroll 8") for (int at = first; at < min(end, first + part); at++) own += weightOf(at);
    double through = own;
    UNROLL for (int step = 1; step < kWarp; step *= 2) {
      const double earlier = shuffle(through, max(0, lane() - step));
      if (lane() >= step) through += earlier;
    }
    const double target = share * shuffle(through, kWarp - 1);
    const unsigned weighty = ballot(own > 0), passed = weighty & ballot(through > target);
    const int chosen = passed ? __ffs(passed) - 1 : max(0, 31 - __clz(weighty));
    share = shuffle((target - (through - own)) / own, chosen);
    begin += chosen * part;
    end = min(end, begin + part);
  }
  return begin;
}

// The first index whose value is the peak, or `begin` if none is a number.
template <class ValueOf>
DEVICE int findPeak(int begin, int end, float peak, ValueOf valueOf) {
  int found = end;
  _Pragma("unroll 8") for (int at = begin + lane(); at < end; at += kWarp) found =
      min(found, valueOf(at) == peak ? at : end);
  UNROLL for (int step = kWarp / 2; step > 0; step /= 2) found = min(found, shuffle(found, lane() ^ step));
  return found < end ? found : begin;
}

// Inverts the cumulative distribution, first to a stretch and then within it. A block is one warp, and takes a row.
KERNEL(sampleWhole, kWarp, 0)
(const float* logits, const Stretch* stretches, int pitch, int vocabulary, float coldness, int greedy,
 const double* uniforms, Sample* samples) {
  awaitInputs();
  const Logits row(logits, stretches, pitch, vocabulary, coldness, blockIdx.x);
  const Distribution distribution = row.distribution();
  const float peak = distribution.peak;
  double share = uniforms[blockIdx.x];
  const auto massOf = [&](int at) { return row.weight(row.stretches[at].peak, peak) * row.stretches[at].mass; };
  const int begin = kStretch * (greedy ? findPeak(0, row.count, peak, [&](int at) { return row.stretches[at].peak; })
                                       : walkWeights(0, row.count, share, massOf));
  const int end = min(vocabulary, begin + kStretch);
  const int id = greedy ? findPeak(begin, end, peak, [&](int at) { return row.values[at]; })
                        : walkWeights(begin, end, share, [&](int at) { return row.weight(row.values[at], peak); });
  if (lane() == 0) samples[blockIdx.x] = {id, distribution.logProb(row.values[id], coldness), distribution.entropy};
}
