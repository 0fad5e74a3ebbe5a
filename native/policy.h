// Advantages and policy losses. They work on plain arrays, and so serve every device. Sums are in float64 and in a
// fixed order, so no result depends on the number of threads.
//
// policy/*.h define them, and include nothing. policy-tasks.cc, for the processor, and cuda/policy.cu first supply:
//   Vec, Ints                      floats and conditions for some tokens, with the operations of kernels/simd.h
//   powerOfTwo(n + kRoundingBias)  2^n
//   forPieces, sumPieces           call body(begin, end) for each piece of some tokens; the second adds up the results
//   sumSequences                   the same, where each piece is a sequence
//   forSequences                   calls body(index, begin, end) for each sequence, on one thread
//   forTokens                      calls body(at, count) for each Vec of a piece
//   Total, Tally                   add up a piece's Vecs, and count where its Ints hold
//   Stage::of(begin, end, valueAt) stands for valueAt on a piece, and may compute all its values first
#pragma once

namespace rlr {

// Member i holds the elements from offsets[i] to offsets[i + 1] - 1.
struct Ragged {
  int count;
  const int* offsets;
};

enum class Baseline { kMean, kLeaveOneOut, kLengthWeighted };
enum class Spread { kNone, kGroup, kBatch };

// A NaN reward is missing: it is left out of the statistics and gets advantage 0. So does every member of a group whose
// rewards are all equal.
void groupAdvantages(Ragged groups, const double* rewards, const double* lengths, Baseline, Spread, double epsilon,
                     double* advantages);

// Generalised advantage estimation. Without `values` and with lambda 1, that is the discounted reward to go. A token
// whose `mask` is 0 is stepped over, and gets 0. Each sequence's entry of `baselines` is taken from all its tokens.
// `values`, `mask` and `baselines` may be null.
void discountedAdvantages(Ragged sequences, const float* rewards, const float* values, const float* mask,
                          const float* baselines, double gamma, double lambda, float* advantages);

// x = (x - mean) / (sqrt(squares / (n - correction) + epsilon) + floor) where `mask`, which may be null, is not 0.
// Others, and values that are all equal, become 0.
void whiten(int count, float* x, const float* mask, int correction, double epsilon, double floor);

// The tokens of a loss. Each loss returns its weighted sum and adds its derivative in `outputs` to `gradients`.
struct LossTokens {
  int count;
  const float* outputs;  // log-probabilities, or a critic's values
  const float* anchors;  // what the loss measures their change from
  const float* weights;
  float* gradients;
};

struct Sum {
  double value;
  int tokens;  // from a loss, those that were clipped
};

struct ClipRange {
  float low, high;     // the ratio is held within [1 - low, 1 + high]
  float dual;          // caps the loss of a negative advantage at this ratio; 0 never does
  float logLimit;      // first of all, the log-ratio is held within this of 0
  const float* slack;  // added to `low` and `high` for each token; may be null
};

Sum clippedLoss(LossTokens, const float* advantages, ClipRange);

// The same, where each token takes the mean log-ratio of its sequence's weighted tokens.
Sum sequenceClippedLoss(Ragged sequences, LossTokens, const float* advantages, ClipRange);

// -A exp(mean log-ratio), where a token's log-ratio earns nothing outside [-low, high].
Sum geometricLoss(Ragged sequences, LossTokens, const float* advantages, float low, float high);

// -A log p, times a constant: the ratio held within [least, most].
Sum clippedWeightLoss(LossTokens, const float* advantages, float least, float most);

// -A (4 / t) sigmoid(t (ratio - 1)), with t by the advantage's sign.
Sum softClippedLoss(LossTokens, const float* advantages, float positive, float negative);

// Half the larger squared error of the value, and of the value held within `clip` of its anchor.
Sum valueLoss(LossTokens, const float* targets, float clip);

// Schulman's estimators k1, k2 and k3 of KL(policy || anchor).
Sum klLoss(LossTokens, int estimator);
void klEstimates(int count, const float* logProbs, const float* anchors, int estimator, float* estimates);

}  // namespace rlr
