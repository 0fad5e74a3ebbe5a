// Rewrites the operands of a matrix product in the order that the register tile reads them.

constexpr int kPanelWidth = kTileVectors * kLanes;
// The summed dimension ("depth") is cut into blocks of at most this many words, so that a panel stays in L1 cache.
constexpr int kBlockWords = 384;
// A packed row is its step size, padding to a cache line, then its words.
constexpr int kRowHeader = 16;
constexpr int kRowPitch = kRowHeader + kBlockWords;
// Packing by columns works on strips of at most this many.
constexpr int kStripWidth = 384;

// The cut depends on the depth alone: a row's result never depends on the rows beside it.
template <class Format>
struct DepthBlocks {
  static constexpr int kGranule = Format::kPerWord * kLanes;
  static constexpr int wordsFor(int depth) { return roundUp(depth, kGranule) / Format::kPerWord; }

  int total, size, count;

  explicit DepthBlocks(int depth)
      : total(depth),
        size(roundUp(divideUp(depth, divideUp(wordsFor(depth), kBlockWords)), kGranule)),
        count(divideUp(depth, size)) {}

  int start(int block) const { return block * size; }
  int depth(int block) const { return smaller(size, total - start(block)); }
  // A panel is one line of step sizes, then a line for each word.
  size_t panelFloats(int width) const { return size_t(wordsFor(size) + 1) * width; }
};

template <class Format>
RLR_INLINE void packRow(const float* row, int depth, float* packed) {
  Vec scale{};
  if constexpr (Format::kScaled) {
    const Vec step = Format::step(splat(dot(row, row, depth)));
    packed[0] = step[0];
    scale = 1.0f / step;
  }
  constexpr int kGranule = DepthBlocks<Format>::kGranule;
  float* words = packed + kRowHeader;
  int at = 0;
  for (; at + kGranule <= depth; at += kGranule, words += kLanes) {
    store(words, Format::encode(load(row + at), load(row + at + kGranule - kLanes), scale));
  }
  if (at == depth) return;
  const Vec second = depth - at > kLanes ? load(row + at + kLanes, depth - at - kLanes) : Vec{};
  store(words, Format::encode(load(row + at, depth - at), second, scale));
}

// Packs `count` rows as the columns of one panel from `first` on, and then zeros up to the column `end`.
template <class Format>
void packRowsAsPanel(const float* rows, size_t stride, int count, int depth, float* panel, int first, int end) {
  const int words = DepthBlocks<Format>::wordsFor(depth);
  alignas(64) float packed[kPanelWidth][kRowPitch];
  for (int row = first; row < end; row++) {
    if (row - first < count) {
      packRow<Format>(rows + (row - first) * stride, depth, packed[row]);
    } else {
      __builtin_memset(packed[row], 0, sizeof packed[row]);
    }
    if constexpr (Format::kScaled) panel[row] = packed[row][0];
  }
  for (int word = 0; word < words; word++) {
    float* line = panel + (word + 1) * kPanelWidth;
    const auto copy = [&](int row) { __builtin_memcpy(line + row, &packed[row][kRowHeader + word], sizeof(float)); };
    if (end - first == kPanelWidth) {
      RLR_UNROLL for (int row = 0; row < kPanelWidth; row++) copy(row);
    } else {
      for (int row = first; row < end; row++) copy(row);
    }
  }
}

// Undoes packRowsAsPanel for one row. `column` points to its step size.
template <class Format>
void unpackPanelColumn(const float* column, int depth, float* row) {
  for (int at = 0; at < depth; at += DepthBlocks<Format>::kGranule) {
    const float* first = column + (1 + at / Format::kPerWord) * kPanelWidth;
    Words words;
    RLR_UNROLL for (int lane = 0; lane < kLanes; lane++) {
      uint32_t word;
      __builtin_memcpy(&word, first + lane * kPanelWidth, sizeof word);
      words[lane] = word;
    }
    for (int which = 0, to = at; which < Format::kPerWord && to < depth; which++, to += kLanes) {
      const Vec values = Format::operand((Vec)words, which);
      store(row + to, Format::kScaled ? values * column[0] : values, depth - to);
    }
  }
}

// Packs a strip of columns into panels of Columns each, whose lines are padded to whole vectors.
template <class Format, int Columns>
void packColumns(const float* strip, size_t stride, int depth, int columns, float* panels, size_t panelFloats) {
  constexpr int kWidth = roundUp(Columns, kLanes);
  constexpr int kRowsAhead = 8;
  const int panelCount = divideUp(columns, Columns);
  const auto prefetchRow = [&](int row) {
    if (row >= depth) return;
    for (int at = 0; at < columns; at += 16) __builtin_prefetch(strip + row * stride + at);
  };

  alignas(64) float scales[kStripWidth + 2 * kWidth] = {};
  if constexpr (Format::kScaled) {
    alignas(64) float steps[kStripWidth + 2 * kWidth] = {};
    for (int row = 0; row < depth; row++) {
      prefetchRow(row + kRowsAhead);
      forVectors(columns, [&](int at, int count) {
        const Vec value = load(strip + row * stride + at, count);
        store(steps + at, multiplyAdd(value, value, load(steps + at)));
      });
    }
    for (int at = 0; at < columns; at += kLanes) {
      store(steps + at, Format::step(load(steps + at)));
      store(scales + at, 1.0f / load(steps + at));
    }
    for (int panel = 0; panel < panelCount; panel++) {
      __builtin_memcpy(panels + panel * panelFloats, steps + panel * Columns, kWidth * sizeof(float));
    }
  }

  static const float kZeros[kStripWidth] = {};
  const auto rowAt = [&](int row) { return row < depth ? strip + row * stride : kZeros; };
  const int wholePanels = columns < kWidth ? 0 : (columns - kWidth) / Columns + 1;
  for (int word = 0; word < DepthBlocks<Format>::wordsFor(depth); word++) {
    const int row = word / kLanes * DepthBlocks<Format>::kGranule + word % kLanes;
    const float* first = rowAt(row);
    const float* second = Format::kPerWord == 2 ? rowAt(row + kLanes) : first;
    if constexpr (!Format::kScaled) {
      for (int part = 0; part < Format::kPerWord; part++) {
        prefetchRow(row + DepthBlocks<Format>::kGranule + part * kLanes);
      }
    }
    const auto encodeLine = [&](int panel, int available) {
      float* line = panels + panel * panelFloats + (word + 1) * kWidth;
      RLR_UNROLL for (int offset = 0; offset < kWidth; offset += kLanes) {
        const int at = panel * Columns + offset;
        const int count = available - offset;
        const auto read = [&](const float* from) { return count > 0 ? load(from + at, count) : Vec{}; };
        store(line + offset, Format::encode(read(first), read(second), load(scales + at)));
      }
    };
    for (int panel = 0; panel < wholePanels; panel++) encodeLine(panel, kWidth);
    for (int panel = wholePanels; panel < panelCount; panel++) encodeLine(panel, columns - panel * Columns);
  }
}
