// The losses of policy.h, for the processor and the GPU alike.
#pragma once

namespace rlr {
namespace {

// exp() of a wilder log-ratio would overflow float32 gradients. verl uses the same limit.
constexpr float kLogRatioLimit = 20;
constexpr float kLargestFloat = 3.4028234e38f;

// Some tokens' losses before weighting, and their derivatives.
struct Terms {
  Vec value, slope;
  Ints clipped;
};

// NaN stays NaN, so that the update is refused.
RLR_INLINE Vec clamp(Vec x, Vec least, Vec most) { return minimum(most, maximum(least, x)); }
RLR_INLINE Vec limit(Vec x, float most) { return clamp(x, splat(-most), splat(most)); }
RLR_INLINE Vec unless(Ints condition, Vec x) { return select(condition, Vec{}, x); }

RLR_INLINE Vec changeAt(const LossTokens& tokens, int at, int count) {
  return load(tokens.outputs + at, count) - load(tokens.anchors + at, count);
}

// Weighs and adds up termsAt(at, count). A token of weight 0 adds nothing, whatever it holds.
template <class TermsAt>
Sum sumRange(const LossTokens tokens, int begin, int end, const TermsAt termsAt) {
  Total value;
  Tally clipped;
  forTokens(begin, end, [&](int at, int count) RLR_LAMBDA {
    const Vec weight = load(tokens.weights + at, count);
    const Terms terms = termsAt(at, count);
    value.add(unless(weight == 0, weight * terms.value));
    clipped.add(terms.clipped & (weight != 0));
    store(tokens.gradients + at, load(tokens.gradients + at, count) + unless(weight == 0, weight * terms.slope), count);
  });
  return {value.get(), clipped.get()};
}

template <class TermsAt>
Sum sumTokens(LossTokens tokens, const TermsAt& termsAt) {
  return sumPieces(tokens.count, [&](int begin, int end) { return sumRange(tokens, begin, end, termsAt); });
}

// The mean of valueAt(at, count) over the tokens whose weight is not 0.
template <class ValueAt>
float meanOfWeighted(const LossTokens tokens, int begin, int end, const ValueAt valueAt) {
  Total total;
  Tally tally;
  forTokens(begin, end, [&](int at, int count) RLR_LAMBDA {
    const Ints counts = load(tokens.weights + at, count) != 0;
    total.add(select(counts, valueAt(at, count), Vec{}));
    tally.add(counts);
  });
  return total.get() / larger(1, tally.get());
}

// exp(x) = scale (1 + rest + tail), for x within 87 of 0. `scale` is a power of 2, and near 0 it is 1 and `rest` is x.
// The series is summed in pairs: these loops wait on their longest chain of operations, not on their number.
struct Exponential {
  Vec scale, rest, tail;

  RLR_INLINE explicit Exponential(Vec x) {
    const Vec biased = x * 1.44269504f + kRoundingBias, n = biased - kRoundingBias;
    scale = powerOfTwo(biased);
    rest = (x - n * 0.693145751953125f) - n * 1.42860682e-6f;
    const Vec square = rest * rest;
    const Vec high = (1.0f / 24 + rest * (1.0f / 120)) + square * (1.0f / 720 + rest * (1.0f / 5040));
    tail = square * (0.5f + rest * (1.0f / 6)) + (square * square) * high;
  }

  RLR_INLINE Vec value() const { return scale * ((1 + rest) + tail); }
};

struct Ratio {
  Vec value;
  Ints limited;
};

RLR_INLINE Ratio ratioOf(Vec logRatio, float logLimit = kLogRatioLimit) {
  const Vec held = limit(logRatio, logLimit);
  return {Exponential(held).value(), held != logRatio};
}

RLR_INLINE Terms clipTerms(Ratio ratio, const float* advantages, const ClipRange& range, int at, int count) {
  const Vec advantage = load(advantages + at, count), slack = range.slack ? load(range.slack + at, count) : Vec{};
  const Vec cap = splat(range.dual > 0 ? range.dual : kLargestFloat);
  const Vec held = select(advantage > 0, minimum(1 + range.high + slack, ratio.value),
                          clamp(ratio.value, 1 - range.low - slack, cap));
  const Ints stopped = (held != ratio.value) | ratio.limited;
  return {-advantage * held, unless(stopped, -advantage * held), stopped & (advantage != 0)};
}

RLR_INLINE Terms klTerms(Vec x, int estimator) {
  if (estimator == 1) return {x, splat(1), Ints{}};
  if (estimator == 2) return {x * x / 2, x, Ints{}};
  constexpr float kLargest = 10;
  x = limit(x, kLogRatioLimit);
  // exp(-x) + x - 1, grouped so that near 0, where it would be all rounding error, only the tail is left.
  const Exponential e(-x);
  const Vec value = ((e.scale - 1) + (e.scale * e.rest + x)) + e.scale * e.tail;
  return {minimum(splat(kLargest), value), unless(value > kLargest, x - value), Ints{}};
}

}  // namespace

Sum clippedLoss(LossTokens tokens, const float* advantages, ClipRange range) {
  return sumTokens(tokens, [=](int at, int count) RLR_LAMBDA {
    return clipTerms(ratioOf(changeAt(tokens, at, count), range.logLimit), advantages, range, at, count);
  });
}

Sum sequenceClippedLoss(Ragged sequences, LossTokens tokens, const float* advantages, ClipRange range) {
  return sumSequences(sequences, [=](int begin, int end) {
    const auto logRatioAt = [=](int at, int count) RLR_LAMBDA { return changeAt(tokens, at, count); };
    const Ratio ratio = ratioOf(splat(meanOfWeighted(tokens, begin, end, logRatioAt)), range.logLimit);
    return sumRange(tokens, begin, end,
                    [=](int at, int count) RLR_LAMBDA { return clipTerms(ratio, advantages, range, at, count); });
  });
}

Sum geometricLoss(Ragged sequences, LossTokens tokens, const float* advantages, float low, float high) {
  const auto advantageAt = [=](int at, int count) RLR_LAMBDA { return load(advantages + at, count); };
  const auto heldAt = [=](int at, int count) RLR_LAMBDA {
    const Vec logRatio = changeAt(tokens, at, count);
    return select(advantageAt(at, count) > 0, minimum(splat(high), logRatio), maximum(splat(-low), logRatio));
  };
  return sumSequences(sequences, [=](int begin, int end) {
    const Ratio ratio = ratioOf(splat(meanOfWeighted(tokens, begin, end, heldAt)));
    const Vec value = -meanOfWeighted(tokens, begin, end, advantageAt) * ratio.value;
    return sumRange(tokens, begin, end, [=](int at, int count) RLR_LAMBDA {
      const Ints stopped = (heldAt(at, count) != changeAt(tokens, at, count)) | ratio.limited;
      return Terms{value, unless(stopped, value), stopped & (value != 0)};
    });
  });
}

Sum clippedWeightLoss(LossTokens tokens, const float* advantages, float least, float most) {
  return sumTokens(tokens, [=](int at, int count) RLR_LAMBDA {
    const Vec advantage = load(advantages + at, count), ratio = ratioOf(changeAt(tokens, at, count)).value;
    const Vec held = clamp(ratio, splat(least), splat(most)), slope = -advantage * held;
    return Terms{slope * load(tokens.outputs + at, count), slope, (held != ratio) & (advantage != 0)};
  });
}

Sum softClippedLoss(LossTokens tokens, const float* advantages, float positive, float negative) {
  const auto bySign = [=](int at, int count, float above, float below)
                          RLR_LAMBDA { return select(load(advantages + at, count) > 0, splat(above), splat(below)); };
  return sumPieces(tokens.count, [=](int begin, int end) {
    // One exponential feeds the other. In one loop a processor would spend most of its time waiting on them.
    Stage ratios, odds;
    const auto ratioAt =
        ratios.of(begin, end, [&](int at, int count) RLR_LAMBDA { return ratioOf(changeAt(tokens, at, count)).value; });
    const auto oddsAt = odds.of(begin, end, [&](int at, int count) RLR_LAMBDA {
      return Exponential(limit(bySign(at, count, positive, negative) * (1 - ratioAt(at, count)), 80)).value();
    });
    return sumRange(tokens, begin, end, [&](int at, int count) RLR_LAMBDA {
      const Vec against = oddsAt(at, count), gate = 1 / (1 + against), logRatio = changeAt(tokens, at, count);
      const Vec scaled = -4 * load(advantages + at, count) * gate;
      const Vec slope = scaled * (against * gate) * ratioAt(at, count);
      return Terms{scaled * bySign(at, count, 1 / positive, 1 / negative),
                   unless(limit(logRatio, kLogRatioLimit) != logRatio, slope), Ints{}};
    });
  });
}

Sum valueLoss(LossTokens tokens, const float* targets, float clip) {
  return sumTokens(tokens, [=](int at, int count) RLR_LAMBDA {
    const Vec value = load(tokens.outputs + at, count), anchor = load(tokens.anchors + at, count);
    const Vec target = load(targets + at, count);
    const Vec error = value - target, heldError = clamp(value, anchor - clip, anchor + clip) - target;
    const Ints stopped = heldError * heldError > error * error;
    const Vec worse = select(stopped, heldError, error);
    return Terms{worse * worse / 2, unless(stopped, error), stopped};
  });
}

Sum klLoss(LossTokens tokens, int estimator) {
  return sumTokens(tokens,
                   [=](int at, int count) RLR_LAMBDA { return klTerms(changeAt(tokens, at, count), estimator); });
}

void klEstimates(int tokens, const float* logProbs, const float* anchors, int estimator, float* estimates) {
  forPieces(tokens, [=](int begin, int end) {
    forTokens(begin, end, [=](int at, int count) RLR_LAMBDA {
      store(estimates + at, klTerms(load(logProbs + at, count) - load(anchors + at, count), estimator).value, count);
    });
  });
}

}  // namespace rlr
