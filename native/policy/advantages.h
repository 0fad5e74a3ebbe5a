// The advantages of policy.h, for the processor and the GPU alike.
#pragma once

namespace rlr {
namespace {

RLR_INLINE bool isMissing(double reward) { return reward != reward; }

struct Moments {
  int count = 0;
  double mean = 0, deviation = 0;
  bool varied = false;
};

// Two passes, and equality tested exactly: rounding must never turn equal rewards into a tiny divisor.
Moments momentsOf(const double* begin, const double* end) {
  Moments moments;
  double first = 0;
  for (const double* reward = begin; reward < end; reward++) {
    if (isMissing(*reward)) continue;
    if (moments.count++ == 0) first = *reward;
    moments.varied |= *reward != first;
    moments.mean += *reward;
  }
  if (!moments.varied) return moments;
  moments.mean /= moments.count;
  double squares = 0;
  for (const double* reward = begin; reward < end; reward++) {
    if (!isMissing(*reward)) squares += (*reward - moments.mean) * (*reward - moments.mean);
  }
  moments.deviation = sqrt(squares / (moments.count - 1));
  return moments;
}

double weightedMean(const double* rewards, const double* weights, int count, double fallback) {
  double total = 0, weight = 0;
  for (int index = 0; index < count; index++) {
    if (isMissing(rewards[index])) continue;
    total += weights[index] * rewards[index];
    weight += weights[index];
  }
  return weight > 0 ? total / weight : fallback;
}

void compareWithin(int count, const double* rewards, const double* lengths, Baseline baseline, Spread spread,
                   double epsilon, double batchDeviation, double* advantages) {
  const Moments moments = momentsOf(rewards, rewards + count);
  const double centre =
      baseline == Baseline::kLengthWeighted ? weightedMean(rewards, lengths, count, moments.mean) : moments.mean;
  // R less the mean of the others is n / (n - 1) times R less the mean of all.
  const double factor =
      baseline == Baseline::kLeaveOneOut && moments.varied ? moments.count / (moments.count - 1.0) : 1;
  const double deviation = spread == Spread::kGroup ? moments.deviation : batchDeviation;
  const double divisor = spread == Spread::kNone ? 1 : deviation + epsilon;
  for (int index = 0; index < count; index++) {
    const bool informative = moments.varied && !isMissing(rewards[index]);
    advantages[index] = informative ? factor * (rewards[index] - centre) / divisor : 0;
  }
}

RLR_INLINE Ints counted(const float* mask, int at, int count) {
  return mask ? load(mask + at, count) != 0 : firstLanes(count);
}

// The sum of term(x) over the tokens that count, and their number.
template <class Term>
Sum sumCounted(int tokens, const float* x, const float* mask, Term term) {
  return sumPieces(tokens, [&](int begin, int end) {
    Total total;
    Tally tally;
    forTokens(begin, end, [&](int at, int count) RLR_LAMBDA {
      const Ints counts = counted(mask, at, count);
      total.add(select(counts, term(load(x + at, count)), Vec{}));
      tally.add(counts);
    });
    return Sum{total.get(), tally.get()};
  });
}

}  // namespace

void groupAdvantages(Ragged groups, const double* rewards, const double* lengths, Baseline baseline, Spread spread,
                     double epsilon, double* advantages) {
  const double batchDeviation = momentsOf(rewards, rewards + groups.offsets[groups.count]).deviation;
  forSequences(groups, [=](int, int begin, int end) {
    compareWithin(end - begin, rewards + begin, lengths + begin, baseline, spread, epsilon, batchDeviation,
                  advantages + begin);
  });
}

void discountedAdvantages(Ragged sequences, const float* rewards, const float* values, const float* mask,
                          const float* baselines, double gamma, double lambda, float* advantages) {
  forSequences(sequences, [=](int index, int begin, int end) {
    const double decay = gamma * lambda, baseline = baselines ? baselines[index] : 0;
    double nextValue = 0, advantage = 0;
    // A plain running sum, on which each token waits half as long.
    if (decay == 1 && !values && !mask) {
      for (int at = end - 1; at >= begin; at--) advantages[at] = (advantage += rewards[at]) - baseline;
      return;
    }
    for (int at = end - 1; at >= begin; at--) {
      if (mask && mask[at] == 0) {
        advantages[at] = 0;
        continue;
      }
      const double value = values ? values[at] : 0;
      const double surprise = rewards[at] + gamma * nextValue - value;
      advantage = surprise + decay * advantage;
      nextValue = value;
      advantages[at] = advantage - baseline;
    }
  });
}

void whiten(int tokens, float* x, const float* mask, int correction, double epsilon, double floor) {
  const Sum all = sumCounted(tokens, x, mask, [](Vec value) { return value; });
  // Rounded to float32, the mean of equal values is that very value.
  const float mean = all.tokens > 0 ? all.value / all.tokens : 0;
  const double squares =
      sumCounted(tokens, x, mask, [mean](Vec value) { return (value - mean) * (value - mean); }).value;
  const float scale = squares == 0 ? 0 : 1 / (sqrt(squares / (all.tokens - correction) + epsilon) + floor);
  forPieces(tokens, [=](int begin, int end) {
    forTokens(begin, end, [=](int at, int count) RLR_LAMBDA {
      store(x + at, select(counted(mask, at, count), (load(x + at, count) - mean) * scale, Vec{}), count);
    });
  });
}

}  // namespace rlr
