// Weights at 4 bits, as the host rounds and lays them out: see Nf4Row in native/kernels.h.
#pragma once

#include "device.h"

constexpr int kNf4Block = 64;

// Of the low four bits.
DEVICE float nf4Level(unsigned code) {
  static const float kLevels[16] = {-1.0f,         -0.6961928f, -0.52507305f, -0.3949175f, -0.28444138f, -0.18477343f,
                                    -0.091050036f, 0.0f,        0.0795803f,   0.1609302f,  0.2461123f,   0.33791524f,
                                    0.44070983f,   0.562617f,   0.72295684f,  1.0f};
  return kLevels[code & 15];
}

struct Nf4Codes {
  unsigned word;
  float scale;

  template <int N>
  DEVICE Floats<N> decode(int column) const {
    Floats<N> values;
    UNROLL for (int i = 0; i < N; i++) values[i] = nf4Level(word >> 4 * (column % 8 + i)) * scale;
    return values;
  }
};

// A matrix of [outputs][inputs].
struct Nf4Matrix {
  const unsigned* data;
  int shift, codeWords, words;

  DEVICE Nf4Matrix(const void* rows, int inputs)
      : data(static_cast<const unsigned*>(rows)),
        shift(__ffs(inputs | kNf4Block) - 1),
        codeWords(divideUp(inputs, 32) * 4),
        words(codeWords + divideUp(codeWords * 8 >> shift, 4) * 4) {}

  // Apart from decoding, so that a kernel can do other work while it waits for them.
  DEVICE Nf4Codes fetch(size_t row, int column) const {
    return {data[row * words + column / 8], __uint_as_float(data[row * words + codeWords + (column >> shift)])};
  }

  // N neighbours, where N divides 8, `inputs` and `column`.
  template <int N>
  DEVICE Floats<N> load(size_t row, int column) const {
    return fetch(row, column).decode<N>(column);
  }
};
