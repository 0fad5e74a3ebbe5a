// Weights at 4 bits: QLoRA's NormalFloat (Dettmers et al. 2023), rounded as bitsandbytes rounds it. A weight is one of
// 16 levels times the largest magnitude in its block of 64. Nf4Row in kernels.h gives the layout.

constexpr float kNf4Levels[16] = {-1.0f,         -0.6961928f, -0.52507305f, -0.3949175f, -0.28444138f, -0.18477343f,
                                  -0.091050036f, 0.0f,        0.0795803f,   0.1609302f,  0.2461123f,   0.33791524f,
                                  0.44070983f,   0.562617f,   0.72295684f,  1.0f};

// Of the low four bits of each lane.
RLR_INLINE Vec nf4Level(Words codes) {
#if defined(RLR_USE_AVX512)
  return _mm512_maskz_permutexvar_ps(0xffff, (__m512i)codes, load(kNf4Levels));
#elif defined(RLR_USE_AVX2)
  return _mm256_blendv_ps(_mm256_permutevar8x32_ps(load(kNf4Levels), (__m256i)codes),
                          _mm256_permutevar8x32_ps(load(kNf4Levels + 8), (__m256i)codes), (Vec)(codes << 28));
#elif defined(RLR_USE_NEON)
  const Words bytes = (codes & 15) * 0x04040404 + 0x03020100;
  return (Vec)vqtbl4q_u8(vld1q_u8_x4(reinterpret_cast<const uint8_t*>(kNf4Levels)), (uint8x16_t)bytes);
#else
  Vec levels;
  for (int lane = 0; lane < kLanes; lane++) levels[lane] = kNf4Levels[codes[lane] & 15];
  return levels;
#endif
}

// The nearest level, or the lower of two.
RLR_INLINE Words nf4Code(Vec scaled) {
  Words codes{};
  RLR_UNROLL for (uint32_t step = 8; step > 0; step /= 2) {
    codes += (Words)(scaled > (nf4Level(codes + (step - 1)) + nf4Level(codes + step)) * 0.5f) & step;
  }
  return codes;
}

// Compares bits, so that a NaN is kept.
RLR_INLINE float largestMagnitude(const float* values, int count) {
  int32_t peak = 0;
  for (int at = 0; at < count; at++) peak = larger(peak, __builtin_bit_cast(int32_t, values[at]) & 0x7fffffff);
  return __builtin_bit_cast(float, peak);
}

// Rounds one of `rows` rows, whose blocks run on from row to row. Its words are written `step` apart.
void quantizeRow(int rows, int inputs, const float* weight, size_t row, float* words, size_t step) {
  const Nf4Row layout(inputs);
  const int group = 1 << layout.shift;
  for (int first = 0; first < layout.padded; first += kNf4Block) {
    alignas(64) float scaled[kNf4Block] = {};
    const int count = smaller(kNf4Block, layout.padded - first);
    for (int at = 0; at < count; at += group) {
      float peak = 0;
      if (first + at < inputs) {
        const size_t own = row * inputs + first + at, block = own / kNf4Block * kNf4Block;
        const int size = smaller(size_t(kNf4Block), size_t(rows) * inputs - block);
        peak = largestMagnitude(weight + block, size);
        const float divisor = larger(peak, __FLT_MIN__);
        // bitsandbytes divides in a short last block, and multiplies in the others.
        forVectors(group, [&](int part, int lanes) {
          const Vec values = load(weight + own + part, lanes);
          store(scaled + at + part, size < kNf4Block ? values / divisor : values * (1 / divisor), lanes);
        });
      }
      words[(layout.codeWords + ((first + at) >> layout.shift)) * step] = peak;
    }
    for (int at = 0; at < count; at += kLanes) store(scaled + at, (Vec)nf4Code(load(scaled + at)));
    for (int at = 0; at < count; at += 8) {
      uint32_t word = 0;
      RLR_UNROLL for (int i = 0; i < 8; i++) word |= __builtin_bit_cast(uint32_t, scaled[at + i]) << 4 * i;
      __builtin_memcpy(words + (first + at) / 8 * step, &word, sizeof word);
    }
  }
}

void quantizeRows(int rows, int inputs, const float* weight, float* words) {
  const size_t pitch = Nf4Row(inputs).words;
  forRows(rows, inputs, [=](size_t row) { quantizeRow(rows, inputs, weight, row, words + row * pitch, 1); });
}

// As matmul.h's Packed. Line i of a panel is word i of each of its rows, and a product expands it when it is needed.
template <class Format>
struct Nf4 {
  static constexpr bool kExpands = true;
  const float* data;
  int outputs, inputs;

  static size_t floats(int outputs, int inputs) { return size_t(roundUp(outputs, kPanelWidth)) * Nf4Row(inputs).words; }

  static void packPanel(int outputs, int inputs, RowRange given, const float* weight, int index, float* packed) {
    float* lines = packed + index * floats(1, inputs);
    for (int row = larger(given.first, index * kPanelWidth); row < (index + 1) * kPanelWidth; row++) {
      float* words = lines + row % kPanelWidth;
      if (row < given.first + given.count)
        quantizeRow(given.count, inputs, weight, row - given.first, words, kPanelWidth);
      for (int word = 0; row >= outputs && word < Nf4Row(inputs).words; word++) words[word * kPanelWidth] = 0;
    }
  }

  const Nf4& panelsOf(int) const { return *this; }

  void expand(const DepthBlocks<Format>& blocks, int block, int index, float* __restrict panel) const {
    constexpr unsigned kGranule = DepthBlocks<Format>::kGranule;
    const Nf4Row layout(inputs);
    const float* __restrict codes = data + index * floats(1, inputs);
    const float* __restrict scales = codes + layout.codeWords * kPanelWidth;
    const unsigned start = blocks.start(block), end = start + blocks.depth(block);
    // The same lines of the next panel are wanted next.
    const size_t ahead = (index + 1) * kPanelWidth < outputs ? floats(1, inputs) : 0;

    Line inverseSteps = {};
    if constexpr (Format::kScaled) {
      // No weight exceeds its scale, which bounds each row's length.
      for (int part = 0; part < kTileVectors; part++) {
        Vec squares{};
        for (unsigned group = start >> layout.shift; group <= (end - 1) >> layout.shift; group++) {
          const Vec scale = load(scales + group * kPanelWidth + part * kLanes);
          squares = multiplyAdd(scale, scale, squares);
        }
        const Vec step = Format::step(squares * float(1 << layout.shift));
        store(panel + part * kLanes, step);
        inverseSteps[part] = 1.0f / step;
      }
    }
    // Constants keep the codes and the scale of a granule in registers, wherever it has one scale.
    const auto expandAll = [&](auto oneScale) {
      for (unsigned granule = start / kGranule; granule * kGranule < end; granule++) {
        const unsigned first = granule * kGranule;
        RLR_UNROLL for (int part = 0; part < kTileVectors; part++) {
          const auto codesOf = [&](unsigned at) { return codes + size_t(at / 8) * kPanelWidth + part * kLanes; };
          const auto scalesOf = [&](unsigned at) {
            return scales + (at >> layout.shift) * kPanelWidth + part * kLanes;
          };
          Words words[divideUp(kGranule, 8)];
          RLR_UNROLL for (unsigned at = 0; at < kGranule; at += 8) {
            words[at / 8] = (Words)load(codesOf(first + at));
            __builtin_prefetch(codesOf(first + at) + ahead, 0, 2);
          }
          __builtin_prefetch(scalesOf(first) + ahead, 0, 2);
          const Vec scale = load(scalesOf(first));
          const auto weightsAt = [&](unsigned at) {
            return nf4Level(words[at / 8] >> (first + at) % 8 * 4) *
                   (oneScale.value ? scale : load(scalesOf(first + at)));
          };
          float* line = panel + ((first - start) / Format::kPerWord + 1) * kPanelWidth + part * kLanes;
          RLR_UNROLL for (unsigned at = 0; at < kLanes; at++, line += kPanelWidth) {
            store(line, Format::encode(weightsAt(at), weightsAt(at + kGranule - kLanes), inverseSteps[part]));
          }
        }
      }
    };
    1u << layout.shift >= kGranule ? expandAll(Constant<1>{}) : expandAll(Constant<0>{});
  }

  void unpackRow(int index, float* row) const {
    const Nf4Row layout(inputs);
    const float* words = data + index / kPanelWidth * floats(1, inputs) + index % kPanelWidth;
    const auto wordAt = [=](int at) { return splat(words[at * kPanelWidth]); };
    const auto codesAt = [=](int at) { return Words{} + __builtin_bit_cast(uint32_t, words[at / 8 * kPanelWidth]); };
    Words lanes;
    RLR_UNROLL for (int lane = 0; lane < kLanes; lane++) lanes[lane] = lane;
    forVectors(inputs, [&](int at, int count) {
      const Words codes = lanes < 8 ? codesAt(at) : codesAt(at + kLanes - 1);
      Vec scales = wordAt(layout.codeWords + (at >> layout.shift));
      for (int lane = 1 << layout.shift; lane < kLanes; lane++) {
        scales[lane] = wordAt(layout.codeWords + ((at + lane) >> layout.shift))[0];
      }
      store(row + at, nf4Level(codes >> (lanes + at) % 8 * 4) * scales, count);
    });
  }
};
