// From rows of logits to log-probabilities, entropies and samples. The sampler and the trainer share this code, so
// they score one distribution.

// A row is summed in float32 within blocks of this many ids, and in float64 across them.
constexpr int kSoftmaxBlock = 256;

// Also writes each block's unnormalised mass to `blockMasses`, unless that is null.
RowStatistics rowStatistics(const Softmax& softmax, const float* logits, float* blockMasses) {
  const float peak = largest(logits, softmax.vocabulary);
  double total = 0, weighted = 0;
  for (int start = 0; start < softmax.vocabulary; start += kSoftmaxBlock) {
    Vec mass{}, moment{};
    forVectors(smaller(kSoftmaxBlock, softmax.vocabulary - start), [&](int at, int count) {
      const Vec shifted = (load(logits + start + at, count) - peak) * softmax.inverseTemperature;
      const Vec weight = select(firstLanes(count), exponential(shifted), Vec{});
      mass += weight;
      moment = multiplyAdd(weight, shifted, moment);
    });
    const float blockMass = sumOfLanes(mass);
    if (blockMasses) blockMasses[start / kSoftmaxBlock] = blockMass;
    total += blockMass;
    weighted += sumOfLanes(moment);
  }
  const double logSum = __builtin_log(total);
  return {peak, float(logSum), float(logSum - weighted / total)};
}

RLR_INLINE float logProbOf(const Softmax& softmax, const RowStatistics& row, float logit) {
  return (logit - row.peak) * softmax.inverseTemperature - row.logSum;
}

void logProbs(Softmax softmax, const float* logits, Targets targets, float* results, RowStatistics* statistics) {
  forRows(softmax.rows, softmax.width, [&](size_t row) {
    const float* line = logits + row * softmax.width;
    statistics[row] = rowStatistics(softmax, line, nullptr);
    for (int index = targets.offsets[row]; index < targets.offsets[row + 1]; index++) {
      results[index] = logProbOf(softmax, statistics[row], line[targets.ids[index]]);
    }
  });
}

// d log p(t) / d z(j) = [j = t] - p(j), and d entropy / d z(j) = -p(j) (log p(j) + entropy), for z = logit / T.
void logProbsBackward(Softmax softmax, float* logits, Targets targets, const RowStatistics* statistics,
                      const float* dLogProbs, const float* dEntropies) {
  forRows(softmax.rows, softmax.width, [&](size_t row) {
    float* line = logits + row * softmax.width;
    const RowStatistics stats = statistics[row];
    const float inverseTemperature = softmax.inverseTemperature;
    float total = 0;
    for (int index = targets.offsets[row]; index < targets.offsets[row + 1]; index++) total += dLogProbs[index];
    const Vec slope = splat(-dEntropies[row] * inverseTemperature);
    const Vec offset = splat(-(total + dEntropies[row] * stats.entropy) * inverseTemperature);
    forVectors(softmax.vocabulary, [&](int at, int count) {
      const Vec logProb = (load(line + at, count) - stats.peak) * inverseTemperature - stats.logSum;
      store(line + at, exponential(logProb) * multiplyAdd(slope, logProb, offset), count);
    });
    for (int id = softmax.vocabulary; id < softmax.width; id++) line[id] = 0;
    for (int index = targets.offsets[row]; index < targets.offsets[row + 1]; index++) {
      line[targets.ids[index]] += dLogProbs[index] * inverseTemperature;
    }
  });
}

// The index at which the running sum passes `remaining`, which is left as what remains within that weight.
// Never one whose weight is zero.
int walkWeights(const float* weights, int count, double& remaining) {
  int last = 0;
  for (int index = 0; index < count; index++) {
    if (!(weights[index] > 0)) continue;
    last = index;
    if (remaining < weights[index]) break;
    remaining -= weights[index];
  }
  return last;
}

// Inverts the cumulative distribution: first to a block, then within it.
int sampleWhole(const Softmax& softmax, const float* logits, float peak, const float* blockMasses, double uniform) {
  const int blocks = divideUp(softmax.vocabulary, kSoftmaxBlock);
  double total = 0;
  for (int block = 0; block < blocks; block++) total += blockMasses[block];
  double remaining = uniform * total;
  const int start = walkWeights(blockMasses, blocks, remaining) * kSoftmaxBlock;
  const int size = smaller(kSoftmaxBlock, softmax.vocabulary - start);
  float weights[kSoftmaxBlock];
  forVectors(size, [&](int at, int count) {
    store(weights + at, exponential((load(logits + start + at, count) - peak) * softmax.inverseTemperature));
  });
  return start + walkWeights(weights, size, remaining);
}

void sample(Softmax softmax, Truncation truncation, const float* logits, const double* uniforms, int32_t* ids,
            float* results, RowStatistics* statistics) {
  const bool truncated = truncation.topK > 0 || truncation.topP < 1 || truncation.minP > 0;
  reserveTaskScratch(softmax.vocabulary);
  forRows(softmax.rows, softmax.width, [&](size_t row) {
    const float* line = logits + row * softmax.width;
    float* scratch = taskScratch();
    const RowStatistics stats = statistics[row] = rowStatistics(softmax, line, truncated ? nullptr : scratch);
    ids[row] = truncated ? sampleTruncated(softmax, truncation, line, stats, uniforms[row],
                                           reinterpret_cast<int32_t*>(scratch))
                         : sampleWhole(softmax, line, stats.peak, scratch, uniforms[row]);
    results[row] = logProbOf(softmax, stats, line[ids[row]]);
  });
}
