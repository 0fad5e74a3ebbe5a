// AdamW as PyTorch computes it, fused with zeroing the gradient. Its moments are float32, or coded in 8 bits.
#include "moment-codes.h"

double sumOfSquares(size_t count, const float* x) {
  constexpr size_t kChunk = 16384;
  const int chunks = int((count + kChunk - 1) / kChunk);
  float* partials = sharedScratch(chunks);
  parallel(chunks, [=](int chunk) {
    const float* start = x + chunk * kChunk;
    partials[chunk] = dot(start, start, int(smaller(kChunk, count - chunk * kChunk)));
  });
  double total = 0;
  for (int chunk = 0; chunk < chunks; chunk++) total += partials[chunk];
  return total;
}

typedef uint8_t Codes __attribute__((vector_size(kLanes), aligned(1)));

template <bool Signed>
void decodeBlock(const float* block, int length, float* values) {
  const float scale = block[kMomentBlockWords - 1];
  forVectors(length, [&](int at, int count) {
    const Ints codes = __builtin_convertvector(reinterpret_cast<const Codes*>(block)[at / kLanes], Ints);
    store(values + at, decodeMoment<Signed>(__builtin_convertvector(codes, Vec)) * scale, count);
  });
}

template <bool Signed>
void encodeBlock(const float* values, int length, float* block) {
  Vec least{}, most{};
  forVectors(length, [&](int at, int count) {
    least = minimum(load(values + at, count), least);
    most = maximum(load(values + at, count), most);
  });
  const float scale = momentScale(-largestLane(-least), largestLane(most));
  forVectors(length, [&](int at, int count) {
    const Ints codes = __builtin_convertvector(encodeMoment<Signed>(load(values + at, count) * (1 / scale)), Ints);
    reinterpret_cast<Codes*>(block)[at / kLanes] = __builtin_convertvector(codes, Codes);
  });
  block[kMomentBlockWords - 1] = scale;
}

// Calls body(first element, length, first word of its coded form) for each block.
template <class Body>
void forMomentBlocks(size_t count, const Body& body) {
  forRows(int((count + kMomentBlock - 1) / kMomentBlock), kMomentBlock, [&](size_t block) {
    const size_t start = block * kMomentBlock;
    body(start, int(smaller<size_t>(kMomentBlock, count - start)), block * kMomentBlockWords);
  });
}

void decodeMoments(size_t count, bool first, const float* coded, float* values) {
  forMomentBlocks(count, [=](size_t start, int length, size_t word) {
    (first ? decodeBlock<true> : decodeBlock<false>)(coded + word, length, values + start);
  });
}

void encodeMoments(size_t count, bool first, const float* values, float* coded) {
  forMomentBlocks(count, [=](size_t start, int length, size_t word) {
    (first ? encodeBlock<true> : encodeBlock<false>)(values + start, length, coded + word);
  });
}

void adamw(size_t elements, AdamStep step, AdamState state) {
  const float rate = step.lr / (1 - __builtin_pow(step.beta1, step.step));
  const float correction = 1 / __builtin_sqrt(1 - __builtin_pow(step.beta2, step.step));
  const float decay = step.lr * step.weightDecay;
  forMomentBlocks(elements, [=](size_t start, int length, size_t word) {
    alignas(64) float decoded[2][kMomentBlock];
    float *values = state.value + start, *gradients = state.gradient + start;
    float* firsts = state.coded ? decoded[0] : state.firstMoment + start;
    float* seconds = state.coded ? decoded[1] : state.secondMoment + start;
    if (state.coded) {
      decodeBlock<true>(state.firstMoment + word, length, firsts);
      decodeBlock<false>(state.secondMoment + word, length, seconds);
    }
    forVectors(length, [&](int at, int count) {
      const Vec gradient = load(gradients + at, count) * step.gradientScale;
      const Vec first = load(firsts + at, count) * step.beta1 + gradient * (1 - step.beta1);
      const Vec second = load(seconds + at, count) * step.beta2 + gradient * gradient * (1 - step.beta2);
      const Vec value = load(values + at, count);
      const Vec change = first * rate / (squareRoot(second) * correction + step.epsilon) + value * decay;
      store(values + at, value - change, count);
      store(firsts + at, first, count);
      store(seconds + at, second, count);
      store(gradients + at, Vec{}, count);
    });
    if (!state.coded) return;
    encodeBlock<true>(firsts, length, state.firstMoment + word);
    encodeBlock<false>(seconds, length, state.secondMoment + word);
  });
}
