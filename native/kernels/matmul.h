// The three matrix products of a linear layer, over one register tile.

constexpr int kTilesPerTask = 24;
constexpr int kPanelsPerRun = 8;
static_assert(kTilesPerTask * kTileRows <= kStripWidth && kStripWidth % kPanelWidth == 0);

// The left operand as it lies: element (row, k) is data[row * stride + k].
template <class Format>
struct ByRows {
  static constexpr int kRowStep = kRowPitch, kWordStep = 1, kHeader = kRowHeader;
  static constexpr size_t kTileFloats = kTileRows * kRowPitch;
  const float* data;
  size_t stride;

  void pack(int firstRow, int rows, int start, int depth, float* tiles) const {
    for (int row = 0; row < rows; row++) {
      packRow<Format>(data + (firstRow + row) * stride + start, depth, tiles + row * kRowPitch);
    }
  }
};

// The left operand transposed: element (row, k) is data[k * stride + row].
template <class Format>
struct ByColumns {
  static constexpr int kRowStep = 1, kWordStep = roundUp(kTileRows, kLanes), kHeader = kWordStep;
  static constexpr size_t kTileFloats = roundUp((kBlockWords + 1) * kWordStep, 16);
  const float* data;
  size_t stride;

  void pack(int firstRow, int rows, int start, int depth, float* tiles) const {
    packColumns<Format, kTileRows>(data + start * stride + firstRow, stride, depth, rows, tiles, kTileFloats);
  }
};

// Receives the product plus `addend`, which may be null or `data` itself.
struct Output {
  float* data;
  const float* addend;
  size_t stride;

  Output at(size_t row, size_t column) const {
    const size_t offset = row * stride + column;
    return {data + offset, addend ? addend + offset : nullptr, stride};
  }
};

// Meanwhile fetches a quarter of a panel from `upcoming`: generation reads each weight once, straight from memory.
template <class Format, class Left, int Rows>
__attribute__((noinline)) void multiplyTile(const float* tile, const float* panel, int words, int columns,
                                            Output output, const float* upcoming) {
  RLR_UNROLL for (int row = 0; row < Rows; row++) {
    for (int at = 0; at < kPanelWidth; at += 16) {
      __builtin_prefetch(output.data + row * output.stride + at, 1);
      if (output.addend) __builtin_prefetch(output.addend + row * output.stride + at);
    }
  }

  Line sums[Rows] = {};
  const float* left = tile + Left::kHeader;
  const float* right = panel + kPanelWidth;
  for (int word = 0; word < words; word += 4, upcoming += kPanelWidth) {
    RLR_UNROLL for (int at = 0; at < kPanelWidth; at += 16) __builtin_prefetch(upcoming + at, 0, 2);
    RLR_UNROLL for (int inner = 0; inner < 4; inner++, left += Left::kWordStep, right += kPanelWidth) {
      Line line;
      RLR_UNROLL for (int part = 0; part < kTileVectors; part++) line[part] = load(right + part * kLanes);
      RLR_UNROLL for (int row = 0; row < Rows; row++)
          Format::accumulate(sums[row], splat(left[row * Left::kRowStep]), line);
    }
  }

  alignas(64) float narrow[Rows][kPanelWidth];
  const bool whole = columns >= kPanelWidth;
  RLR_UNROLL for (int row = 0; row < Rows; row++) {
    RLR_UNROLL for (int part = 0; part < kTileVectors; part++) {
      Vec value = Format::decode(sums[row][part]);
      if constexpr (Format::kScaled) value = value * load(panel + part * kLanes) * tile[row * Left::kRowStep];
      const size_t at = row * output.stride + part * kLanes;
      if (!whole) {
        store(narrow[row] + part * kLanes, value);
      } else {
        store(output.data + at, output.addend ? value + load(output.addend + at) : value);
      }
    }
  }
  if (whole) return;
  for (int row = 0; row < Rows; row++) {
    for (int column = 0; column < columns; column++) {
      const size_t at = row * output.stride + column;
      output.data[at] = output.addend ? narrow[row][column] + output.addend[at] : narrow[row][column];
    }
  }
}

// Panels that lie ready, one after another.
struct ReadyPanels {
  static constexpr bool kExpands = false;
  const float* data;
};

// Multiplies one depth block of `left` by panels, which `right` holds or else expands as they are needed.
// Many rows are shared out by rows; few, by panels.
template <class Format, class Left, class Right>
void multiplyBlock(const Left& left, int rows, int columns, const DepthBlocks<Format>& blocks, int block,
                   const Right& right, Output output) {
  const int threads = threadCount();
  const int tiles = divideUp(rows, kTileRows);
  const int panelCount = divideUp(columns, kPanelWidth);
  const int fewestShares = divideUp(tiles, kTilesPerTask);
  const bool manyRows = tiles >= threads * kTilesPerTask / 2;
  const int rowShares = manyRows ? roundUp(fewestShares, threads) : fewestShares;
  const int panelShares = manyRows ? 1 : smaller(panelCount, threads);
  const int words = blocks.wordsFor(blocks.depth(block));
  const size_t panelFloats = blocks.panelFloats(kPanelWidth);
  if (block > 0) output.addend = output.data;

  constexpr size_t kLeftFloats = kTilesPerTask * Left::kTileFloats;
  reserveTaskScratch(kLeftFloats + (Right::kExpands ? kPanelsPerRun * panelFloats : 0));
  parallel(rowShares * panelShares, [&](int task) {
    const auto edge = [](int count, int share, int shares) { return int(int64_t(count) * share / shares); };
    const int firstRow = edge(tiles, task / panelShares, rowShares) * kTileRows;
    const int rowCount = smaller(rows, edge(tiles, task / panelShares + 1, rowShares) * kTileRows) - firstRow;
    const int firstPanel = edge(panelCount, task % panelShares, panelShares);
    const int endPanel = edge(panelCount, task % panelShares + 1, panelShares);
    float* packed = taskScratch();
    left.pack(firstRow, rowCount, blocks.start(block), blocks.depth(block), packed);

    // A tile crosses a few panels before the next one starts, so that the output is written in longer runs.
    for (int run = firstPanel; run < endPanel; run += kPanelsPerRun) {
      for (int row = 0, tile = 0; row < rowCount; row += kTileRows, tile++) {
        for (int index = run; index < smaller(endPanel, run + kPanelsPerRun); index++) {
          const float *panel, *upcoming;
          if constexpr (Right::kExpands) {
            // A panel that only one tile reads takes the place of the last, and so stays in the nearest cache.
            float* expanded = packed + kLeftFloats + (rowCount > kTileRows ? index - run : 0) * panelFloats;
            if (tile == 0) right.expand(blocks, block, index, expanded);
            upcoming = panel = expanded;
          } else {
            panel = right.data + index * panelFloats;
            upcoming = right.data + smaller(index + kPanelsPerRun, endPanel - 1) * panelFloats +
                       smaller(tile, 3) * (words / 4) * kPanelWidth;
          }
          withConstant<kTileRows>(rowCount - row, [&](auto height) {
            multiplyTile<Format, Left, height.value>(packed + tile * Left::kTileFloats, panel, words,
                                                     columns - index * kPanelWidth,
                                                     output.at(firstRow + row, index * kPanelWidth), upcoming);
          });
        }
      }
    }
  });
}

// left [rows][depth] times right [depth][columns], packing `right` one depth block at a time.
// rightRows(first, count, spare) returns those rows of it; with Spare, it may first write them to `spare`.
template <class Format, bool Spare = false, class Left, class Right>
void multiply(const Left& left, const Right& rightRows, int rows, int columns, int depth, Output output) {
  const DepthBlocks<Format> blocks(depth);
  const int panelCount = divideUp(columns, kPanelWidth);
  const size_t panelFloats = blocks.panelFloats(kPanelWidth);
  const int stripCount = roundUp(divideUp(columns, kStripWidth), threadCount());
  const int stripPanels = divideUp(panelCount, stripCount);
  float* panels = sharedScratch(panelCount * panelFloats + (Spare ? size_t(blocks.size) * columns : 0));
  for (int block = 0; block < blocks.count; block++) {
    const float* right = rightRows(blocks.start(block), blocks.depth(block), panels + panelCount * panelFloats);
    parallel(divideUp(panelCount, stripPanels), [&](int strip) {
      const int first = strip * stripPanels * kPanelWidth;
      packColumns<Format, kPanelWidth>(right + first, columns, blocks.depth(block),
                                       smaller(stripPanels * kPanelWidth, columns - first),
                                       panels + strip * stripPanels * panelFloats, panelFloats);
    });
    multiplyBlock(left, rows, columns, blocks, block, ReadyPanels{panels}, output);
  }
}

// Weights in the products' own format: [depth block][panel], a panel holding kPanelWidth outputs.
template <class Format>
struct Packed {
  const float* data;
  int outputs, inputs;

  static size_t blockFloats(int outputs, int inputs) {
    return DepthBlocks<Format>(inputs).panelFloats(kPanelWidth) * divideUp(outputs, kPanelWidth);
  }
  static size_t floats(int outputs, int inputs) {
    return blockFloats(outputs, inputs) * DepthBlocks<Format>(inputs).count;
  }

  // Those of the given rows that lie in one panel, and zeros past the last output.
  static void packPanel(int outputs, int inputs, RowRange given, const float* weight, int index, float* packed) {
    const DepthBlocks<Format> blocks(inputs);
    const int own = index * kPanelWidth, first = larger(own, given.first), end = given.first + given.count;
    for (int block = 0; block < blocks.count; block++) {
      packRowsAsPanel<Format>(weight + size_t(first - given.first) * inputs + blocks.start(block), inputs, end - first,
                              blocks.depth(block),
                              packed + block * blockFloats(outputs, inputs) + index * blocks.panelFloats(kPanelWidth),
                              first - own, end == outputs ? kPanelWidth : smaller(kPanelWidth, end - own));
    }
  }

  ReadyPanels panelsOf(int block) const { return {data + block * blockFloats(outputs, inputs)}; }

  void unpackRow(int index, float* row) const {
    const DepthBlocks<Format> blocks(inputs);
    const size_t column = index / kPanelWidth * blocks.panelFloats(kPanelWidth) + index % kPanelWidth;
    for (int block = 0; block < blocks.count; block++) {
      unpackPanelColumn<Format>(panelsOf(block).data + column, blocks.depth(block), row + blocks.start(block));
    }
  }
};

template <class Held>
void packWeight(int outputs, int inputs, RowRange given, const float* weight, float* packed) {
  const int first = given.first / kPanelWidth;
  parallel(divideUp(given.first + given.count, kPanelWidth) - first,
           [&](int panel) { Held::packPanel(outputs, inputs, given, weight, first + panel, packed); });
}

template <class Format, class Held>
void linear(LinearShape shape, const float* x, const float* packed, const float* residual, float* y) {
  const DepthBlocks<Format> blocks(shape.inputs);
  const Held weight{packed, shape.outputs, shape.inputs};
  for (int block = 0; block < blocks.count; block++) {
    multiplyBlock(ByRows<Format>{x, size_t(shape.inputs)}, shape.rows, shape.outputs, blocks, block,
                  weight.panelsOf(block), Output{y, residual, size_t(shape.outputs)});
  }
}

// Packs the master weights as it goes: a second packed copy would cost far more memory than this costs time.
template <class Format>
void linearBackward(LinearShape shape, const float* x, const float* weight, const float* dy, float* dx,
                    float* dWeight) {
  const size_t inputs = shape.inputs, outputs = shape.outputs;
  const auto rowsOf = [=](const float* matrix) {
    return [=](int first, int, float*) { return matrix + first * inputs; };
  };
  multiply<Format>(ByRows<Format>{dy, outputs}, rowsOf(weight), shape.rows, shape.inputs, shape.outputs,
                   Output{dx, nullptr, inputs});
  multiply<Format>(ByColumns<Format>{dy, outputs}, rowsOf(x), shape.outputs, shape.inputs, shape.rows,
                   Output{dWeight, dWeight, inputs});
}

template <class Held>
void unpackRows(int outputs, int inputs, const float* packed, int count, const int32_t* indices, float* rows) {
  const Held weight{packed, outputs, inputs};
  forRows(count, inputs, [=](size_t row) { weight.unpackRow(indices[row], rows + row * inputs); });
}

template <class Format, class Held>
void frozenBackward(LinearShape shape, const float* packed, const float* dy, float* dx) {
  const size_t inputs = shape.inputs, outputs = shape.outputs;
  const Held weight{packed, shape.outputs, shape.inputs};
  const auto unpacked = [=](int first, int count, float* spare) {
    forRows(count, inputs, [=](size_t row) { weight.unpackRow(first + row, spare + row * inputs); });
    return spare;
  };
  multiply<Format, true>(ByRows<Format>{dy, outputs}, unpacked, shape.rows, shape.inputs, shape.outputs,
                         Output{dx, nullptr, inputs});
}

template <class Format, class Held>
constexpr Packing kPacking = {Held::floats, packWeight<Held>, linear<Format, Held>, unpackRows<Held>,
                              frozenBackward<Format, Held>};

// The tile's arithmetic with nothing else: its right operand stays in registers, and its left in the nearest cache.
template <class Format>
double spinArithmetic(int rounds) {
  const int tasks = threadCount();
  float* results = sharedScratch(tasks * kLanes);
  parallel(tasks, [&](int task) {
    float operands[kTileRows] = {};
    Line sums[kTileRows] = {}, line;
    RLR_UNROLL for (int part = 0; part < kTileVectors; part++) line[part] = splat(float(part + rounds));
    for (int round = 0; round < rounds; round++) {
      RLR_UNROLL for (int pass = 0; pass < 4; pass++) {
        asm volatile("" : "+m"(operands));
        RLR_UNROLL for (int row = 0; row < kTileRows; row++) Format::accumulate(sums[row], splat(operands[row]), line);
      }
    }
    Vec total{};
    RLR_UNROLL for (int at = 0; at < kTileRows * kTileVectors; at++) total +=
        sums[at / kTileVectors][at % kTileVectors];
    store(results + task * kLanes, total);
  });
  return 2.0 * tasks * rounds * 4 * kTileRows * kPanelWidth * Format::kPerWord;
}
