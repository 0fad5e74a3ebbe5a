// The kernels that depend on the instruction set. kernels/ implements them once; isa/ compiles them for each set.
// Matrices are dense and row-major. No result depends on the thread count.
#pragma once

#include <cstddef>
#include <cstdint>

#include "delta-rule.h"

namespace rlr {

struct LinearShape {
  int rows;
  int inputs;
  int outputs;
};

struct RowRange {
  int first;
  int count;
};

constexpr int kNf4Block = 64;

// A row of 4-bit weights, in 32-bit words: its codes, eight to a word from the low bits up, then a float32 scale for
// each 2^shift weights. That is a whole block, unless blocks straddle rows. Both are padded to 16 bytes.
struct Nf4Row {
  int shift, padded, codeWords, words;

  __attribute__((always_inline)) explicit Nf4Row(int inputs)
      : shift(__builtin_ctz(inputs | kNf4Block)),
        padded((inputs + 31) / 32 * 32),
        codeWords(padded / 8),
        words(codeWords + ((padded >> shift) + 3) / 4 * 4) {}
};

// Weights are [outputs][inputs]; the forward product reads a packed copy of them.
struct Packing {
  size_t (*floats)(int outputs, int inputs);
  // `weight` holds the given rows alone.
  void (*pack)(int outputs, int inputs, RowRange given, const float* weight, float* packed);
  // y = x weight' + residual, which may be null.
  void (*linear)(LinearShape, const float* x, const float* packed, const float* residual, float* y);
  // For weights that are held only packed: some of their rows as the products see them, and dx alone.
  void (*unpackRows)(int outputs, int inputs, const float* packed, int count, const int32_t* indices, float* rows);
  void (*frozenBackward)(LinearShape, const float* packed, const float* dy, float* dx);
};

struct NormShape {
  int rows;
  int width;
  float epsilon;
  float offset;  // added to the gain
  bool centred;  // subtract each row's mean first, as LayerNorm does
};

// A row is query, key and value heads.
struct HeadNormShape {
  int rows;
  int heads;
  int kvHeads;
  int querySize;
  int keySize;  // and of a value
  float epsilon;
  float offset;
};

// Some columns of a matrix, times a number. A stride of 0 repeats one row.
struct Columns {
  float* data;
  size_t stride;
  float scale;
};

// Keys and values are stored in pages of this many tokens.
constexpr int kPageTokens = 16;

// A run of tokens in a forest. Segments come in depth-first order, so the queries below one are a contiguous range.
struct Segment {
  int32_t start;  // of its first token: its page's index in Attention::pageTable * kPageTokens + its offset there
  int32_t length;
  int32_t position;  // of its first token
  int32_t queryBegin;
  int32_t queryEnd;
};

struct Attention {
  int tokens;
  int heads;
  int kvHeads;
  int headSize;
  int rotarySize;  // how many of a head's elements are rotated, from its first on
  int window;      // how many positions a token sees, its own among them; 0 for all
  // A query is multiplied by scale * (1 + growthRate * ln(1 + floor(position / growthInterval))).
  float scale;
  float growthRate;
  int growthInterval;
  int pageCount;
  int segmentCount;
  int longestPath;
  const Segment* segments;
  const int32_t* pageTable;
  const int32_t* positions;  // [tokens]
  const int32_t* slots;      // [tokens]: page * kPageTokens + offset, where the token's key and value go
  const float* rotary;       // [position][cos, then sin: rotarySize / 2 each]
};

// A page holds, for each key head, keys as [headSize][kPageTokens] and values as [kPageTokens][paddedHeadSize].
static inline int paddedHeadSize(int headSize) { return (headSize + 15) / 16 * 16; }
static inline size_t pageFloats(int kvHeads, int headSize) {
  return size_t(kvHeads) * kPageTokens * (headSize + paddedHeadSize(headSize));
}

// One branch's new tokens. src/device/recurrent.ts describes the fields.
struct ForestSpan {
  int32_t first, count, position, parent, from, to;
};

// Of each channel by itself, along the paths of a forest.
struct Convolution {
  int rows, channels, taps, spanCount;
  const ForestSpan* spans;
  Columns x;
  const float* weight;  // [taps][channels]
};

enum class Gating { kIdentity, kSilu, kSigmoid };

struct Softmax {
  int rows;
  int width;       // of a row of logits
  int vocabulary;  // ids from here to `width` have probability 0
  float inverseTemperature;
};

// log p(id) = (logit[id] - peak) * inverseTemperature - logSum
struct RowStatistics {
  float peak;
  float logSum;
  float entropy;
};

// Row r is asked for ids[offsets[r]] to ids[offsets[r + 1] - 1].
struct Targets {
  const int32_t* offsets;
  const int32_t* ids;
};

struct Truncation {
  int topK;  // 0 keeps all; 1 is greedy
  double topP;
  double minP;  // 0 keeps all
};

struct AdamStep {
  float lr, beta1, beta2, epsilon, weightDecay;
  float gradientScale;
  int step;  // from 1
};

struct AdamState {
  float* value;
  float* gradient;  // zeroed by the step
  float* firstMoment;
  float* secondMoment;
  bool coded;  // the moments are blocks of kernels/moment-codes.h
};

struct Kernels {
  const char* arithmetic;

  Packing packed;  // in the format of the arithmetic
  Packing nf4;
  // Into one Nf4Row after another.
  void (*quantizeRows)(int rows, int inputs, const float* weight, float* words);
  // Sets dx and adds to dWeight.
  void (*linearBackward)(LinearShape, const float* x, const float* weight, const float* dy, float* dx, float* dWeight);

  // y = x + y, each times its scale. Where y's scale is 0, y is not read.
  void (*combine)(int rows, int width, Columns x, Columns y);
  // Adds every row of x to `sums`.
  void (*sumRows)(int rows, int width, const float* x, float* sums);
  // A row of y is its residual plus `count` rows of `table`, each times its factor. Those two may be null.
  void (*mixRows)(int rows, int count, int width, const int32_t* indices, const float* factors, const float* table,
                  const float* residual, float* y);
  void (*dotRows)(int rows, int width, const float* a, const float* b, float* dots);

  void (*norm)(NormShape, const float* x, const float* gain, float* y);
  // Sets dx to the gradient plus `carried`, and adds to dGain. Either may be null.
  void (*normBackward)(NormShape, const float* x, const float* gain, const float* dy, const float* carried, float* dx,
                       float* dGain);
  // RMS-normalises each query and key head. `gain` is the queries', then the keys'.
  void (*normHeads)(HeadNormShape, const float* x, const float* gain, float* y);
  void (*normHeadsBackward)(HeadNormShape, const float* x, const float* gain, const float* dy, float* dx, float* dGain);

  void (*gelu)(int rows, int width, const float* x, float* y);
  void (*geluBackward)(int rows, int width, const float* x, const float* dy, float* dx);
  // A row of x is `width` gates, then `width` values: y = silu(gate) * value, or the same with GELU.
  void (*gate)(int rows, int width, bool gelu, const float* x, float* y);
  void (*gateBackward)(int rows, int width, bool gelu, const float* x, const float* dy, float* dx);

  // A row of qkv is its query, key and value heads, not yet rotated. Stores the new keys and values in `pages`.
  void (*attention)(const Attention&, const float* qkv, float* pages, float* y);
  // Every token of every segment must be a query.
  void (*attentionBackward)(const Attention&, const float* qkv, const float* dy, float* dQkv);

  // With `dy`, y is the gradient before the gating. `bias` and `states`, [state][taps - 1][channels], may be null.
  void (*convolve)(const Convolution&, const float* bias, Gating, const float* dy, float* states, float* y);
  // Sets dx, and adds to dWeight unless it is null.
  void (*convolveBackward)(const Convolution&, const float* dy, Columns dx, float* dWeight);
  // y = value * gating(gate). These Columns have no scale.
  void (*multiplyGated)(int rows, int width, Columns value, Columns gate, Gating, float* y);
  void (*multiplyGatedBackward)(int rows, int width, Columns value, Columns gate, Gating, const float* dy,
                                Columns dValue, Columns dGate);

  void (*deltaScan)(const DeltaRule&, const DeltaScan&);
  // From the partials that the backward scans left.
  void (*deltaGradients)(const DeltaRule&, float* dQkv, float* dGates, float* dDecay);

  void (*logProbs)(Softmax, const float* logits, Targets, float* logProbs, RowStatistics*);
  // Overwrites the logits with their gradient.
  void (*logProbsBackward)(Softmax, float* logits, Targets, const RowStatistics*, const float* dLogProbs,
                           const float* dEntropies);
  void (*sample)(Softmax, Truncation, const float* logits, const double* uniforms, int32_t* ids, float* logProbs,
                 RowStatistics*);

  double (*sumOfSquares)(size_t count, const float* x);
  void (*adamw)(size_t count, AdamStep, AdamState);
  // Of the first moment, or else the second.
  void (*decodeMoments)(size_t count, bool first, const float* coded, float* values);
  void (*encodeMoments)(size_t count, bool first, const float* values, float* coded);

  // Multiplies in registers on every thread, as fast as this arithmetic can go. Returns the operations done.
  double (*spinArithmetic)(int rounds);
};

struct InstructionSet {
  const char* name;
  const Kernels* float32;
  const Kernels* mixed;  // 16-bit operands in the matrix products, where this set does those faster
};

// Those that this processor can run, fastest first, ended by null.
const InstructionSet* const* availableInstructionSets();

// Draws from the most probable ids of one row. `candidates` has room for `vocabulary` ids.
int sampleTruncated(const Softmax&, Truncation, const float* logits, const RowStatistics&, double uniform,
                    int32_t* candidates);

// The `count` ids with the largest logits of one row, largest first. Of equal logits, the lower id wins.
void topIds(const float* logits, int vocabulary, int count, int32_t* ids);

}  // namespace rlr
