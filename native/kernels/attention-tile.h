// What the forward and backward passes of attention share: the page store, and products between a tile of queries
// and the keys on their paths. Scores are laid out by position and every sum runs in position order, so a token's
// result is the same, bit for bit, however its path is cut into segments and whether it is generated or trained on.

constexpr int kSmallRows = 6;
constexpr int kSmallVectors = kLanes == 8 ? 2 : 4;

struct Strided {
  const float* data;
  size_t rowStep, depthStep;
};

template <int Rows, int Vectors>
RLR_INLINE void smallTile(Strided a, const float* b, size_t bStride, int depth, float* c, size_t cStride, bool add) {
  Vec sums[Rows][Vectors];
  RLR_UNROLL for (int row = 0; row < Rows; row++) {
    RLR_UNROLL for (int part = 0; part < Vectors; part++) {
      sums[row][part] = add ? load(c + row * cStride + part * kLanes) : Vec{};
    }
  }
  for (int k = 0; k < depth; k++, b += bStride, a.data += a.depthStep) {
    Vec line[Vectors];
    RLR_UNROLL for (int part = 0; part < Vectors; part++) line[part] = load(b + part * kLanes);
    RLR_UNROLL for (int row = 0; row < Rows; row++) {
      const Vec operand = splat(a.data[row * a.rowStep]);
      RLR_UNROLL for (int part = 0; part < Vectors; part++) {
        sums[row][part] = multiplyAdd(operand, line[part], sums[row][part]);
      }
    }
  }
  RLR_UNROLL for (int row = 0; row < Rows; row++) {
    RLR_UNROLL for (int part = 0; part < Vectors; part++) store(c + row * cStride + part * kLanes, sums[row][part]);
  }
}

// c = a b, or c += a b, without packing. The rows of b and c are padded to whole vectors.
void smallProduct(Strided a, const float* b, size_t bStride, int rows, int columns, int depth, float* c, size_t cStride,
                  bool add) {
  for (int row = 0; row < rows; row += kSmallRows) {
    const Strided band{a.data + row * a.rowStep, a.rowStep, a.depthStep};
    for (int column = 0; column < columns; column += kSmallVectors * kLanes) {
      withConstant<kSmallRows>(rows - row, [&](auto height) {
        withConstant<kSmallVectors>(divideUp(columns - column, kLanes), [&](auto width) {
          smallTile<decltype(height)::value, width.value>(band, b + column, bStride, depth, c + row * cStride + column,
                                                          cStride, add);
        });
      });
    }
  }
}

// Rotates a head to its position and scales it. A `direction` of -1 rotates back.
RLR_INLINE void rotate(const Attention& plan, int token, const float* __restrict in, float scale, float direction,
                       float* __restrict out) {
  const int half = plan.rotarySize / 2;
  const float* cosines = plan.rotary + size_t(plan.positions[token]) * plan.rotarySize;
  for (int at = 0; at < half; at++) {
    const float cosine = cosines[at] * scale, sine = cosines[half + at] * (scale * direction);
    out[at] = in[at] * cosine - in[half + at] * sine;
    out[half + at] = in[half + at] * cosine + in[at] * sine;
  }
  for (int at = plan.rotarySize; at < plan.headSize; at++) out[at] = in[at] * scale;
}

RLR_INLINE float queryScale(const Attention& plan, int token) {
  if (plan.growthRate == 0) return plan.scale;
  return plan.scale * (1 + plan.growthRate * __builtin_logf(1 + plan.positions[token] / plan.growthInterval));
}

// Positions from `begin` to `end` - 1.
struct Span {
  int begin, end;
  int length() const { return end - begin; }
};

RLR_INLINE Span seenBy(const Attention& plan, int token) {
  const int end = plan.positions[token] + 1;
  return {plan.window > 0 ? larger(0, end - plan.window) : 0, end};
}

// Two vectors for each token and key head: one stored in columns, for dot products, and one in rows, for mixing.
struct Pages {
  float* data;
  int kvHeads, headSize;

  float* columns(int page, int kvHead) const {
    return data + (size_t(page) * kvHeads + kvHead) * pageFloats(1, headSize);
  }
  float* rows(int page, int kvHead) const { return columns(page, kvHead) + headSize * kPageTokens; }

  // A cache is far larger than the processor's, and each page is too short for it to notice a stream.
  RLR_INLINE static void prefetch(const float* from, size_t floats) {
    for (size_t at = 0; at < floats; at += 16) __builtin_prefetch(from + at, 0, 2);
  }

  RLR_INLINE void write(int slot, int kvHead, const float* asColumn, const float* asRow) const {
    const int page = slot / kPageTokens, offset = slot % kPageTokens;
    float* column = columns(page, kvHead) + offset;
    for (int at = 0; at < headSize; at++) column[at * kPageTokens] = asColumn[at];
    float* row = rows(page, kvHead) + offset * paddedHeadSize(headSize);
    forVectors(headSize, [&](int at, int count) { store(row + at, load(asRow + at, count)); });
  }
};

RLR_INLINE size_t qkvWidth(const Attention& plan) { return size_t(plan.heads + 2 * plan.kvHeads) * plan.headSize; }

// Calls store(slot, kvHead, rotated key, value) for every new token.
template <class Store>
void forKeysAndValues(const Attention& plan, const float* qkv, const Store& store) {
  constexpr int kTokensPerTask = 16;
  reserveTaskScratch(plan.headSize);
  parallel(divideUp(plan.tokens, kTokensPerTask), [&](int task) {
    float* key = taskScratch();
    for (int token = task * kTokensPerTask; token < smaller(plan.tokens, (task + 1) * kTokensPerTask); token++) {
      for (int kvHead = 0; kvHead < plan.kvHeads; kvHead++) {
        const float* raw = qkv + token * qkvWidth(plan) + (plan.heads + kvHead) * plan.headSize;
        rotate(plan, token, raw, 1, 1, key);
        store(plan.slots[token], kvHead, key, raw + plan.kvHeads * plan.headSize);
      }
    }
  });
}

// Consecutive query tokens that use one key head. Each token has `rowsPerToken` rows: one for each query head.
struct QueryTile {
  const Attention& plan;
  int begin, end, rowsPerToken, kvHead;
  // Only these segments can be on the tile's paths.
  int firstSegment, endSegment;

  // A page's scores may spill past the end of the longest path.
  static size_t scoreStride(const Attention& plan) { return roundUp(plan.longestPath, 16) + 2 * kPageTokens; }

  // Covers what each of these tokens sees.
  Span reach(int first, int last) const {
    Span all = seenBy(plan, first);
    for (int token = first + 1; token < last; token++) {
      const Span own = seenBy(plan, token);
      all = {smaller(all.begin, own.begin), larger(all.end, own.end)};
    }
    return all;
  }

  // Calls body(segment, first row, rows, keys) for each segment that some rows see, ancestors first. `keys` counts from
  // the segment's first token.
  template <class Body>
  RLR_INLINE void forSegments(Body body) const {
    for (int index = firstSegment; index < endSegment && plan.segments[index].queryBegin < end; index++) {
      const Segment& segment = plan.segments[index];
      const int first = larger(begin, segment.queryBegin), last = smaller(end, segment.queryEnd);
      if (first >= last) continue;
      const Span seen = reach(first, last);
      const Span keys{larger(0, seen.begin - segment.position), smaller(segment.length, seen.end - segment.position)};
      if (keys.length() > 0) body(segment, (first - begin) * rowsPerToken, (last - first) * rowsPerToken, keys);
    }
  }

  // Keys that lie side by side in one page, and the rows that see them.
  struct PageRun {
    const int32_t* page;  // in the page table
    int offset, keys, position, row, rows;
    bool continues;  // in the table's next page
  };

  template <class Body>
  RLR_INLINE void forPages(Body body) const {
    forSegments([&](const Segment& segment, int row, int rows, Span keys) {
      for (int key = keys.begin, count; key < keys.end; key += count) {
        const int place = segment.start + key, offset = place % kPageTokens;
        count = smaller(kPageTokens - offset, keys.end - key);
        body(PageRun{plan.pageTable + place / kPageTokens, offset, count, segment.position + key, row, rows,
                     key + count < keys.end});
      }
    });
  }

  // scores[row][position] = vectors[row] . the column stored for that position
  void dotWithColumns(const float* vectors, const Pages& pages, float* scores) const {
    const size_t pitch = paddedHeadSize(plan.headSize), stride = scoreStride(plan);
    forPages([&](const PageRun& run) {
      if (run.rows <= kSmallRows) {
        if (run.continues) Pages::prefetch(pages.columns(run.page[1], kvHead), plan.headSize * kPageTokens);
        Pages::prefetch(pages.rows(*run.page, kvHead) + run.offset * pitch, pitch * run.keys);
      }
      // A vector that starts inside the page's last line of columns ends among its rows. Those lanes are spill.
      smallProduct({vectors + run.row * pitch, pitch, 1}, pages.columns(*run.page, kvHead) + run.offset, kPageTokens,
                   run.rows, run.keys, plan.headSize, scores + run.row * stride + run.position, stride, false);
    });
  }

  // mixed[row] = the sum over positions of weights[row][position] * the row stored for that position
  void mixRows(const float* weights, const Pages& pages, float* mixed) const {
    const size_t pitch = paddedHeadSize(plan.headSize), stride = scoreStride(plan);
    __builtin_memset(mixed, 0, (end - begin) * rowsPerToken * pitch * sizeof(float));
    forPages([&](const PageRun& run) {
      smallProduct({weights + run.row * stride + run.position, stride, 1},
                   pages.rows(*run.page, kvHead) + run.offset * pitch, pitch, run.rows, plan.headSize, run.keys,
                   mixed + run.row * pitch, pitch, true);
    });
  }

  // Sets a row to value(position) where it sees, a vector at a time, and to zero in the rest of the tile's reach.
  template <class Value>
  RLR_INLINE static void fillRow(float* row, Span seen, Span all, Value value) {
    for (int at = all.begin; at < seen.begin; at++) row[at] = 0;
    for (int at = seen.begin; at < all.end; at += kLanes)
      store(row + at, at < seen.end ? select(firstLanes(seen.end - at), value(at), Vec{}) : Vec{});
  }

  // Turns each row's scores into probabilities.
  void softmax(float* scores) const {
    const Span all = reach(begin, end);
    for (int token = begin; token < end; token++) {
      const Span seen = seenBy(plan, token);
      for (int head = 0; head < rowsPerToken; head++, scores += scoreStride(plan)) {
        float* own = scores + seen.begin;
        const float peak = largest(own, seen.length());
        Vec total{};
        forVectors(seen.length(), [&](int at, int count) {
          const Vec weight = select(firstLanes(count), exponential(load(own + at) - peak), Vec{});
          store(own + at, weight);
          total += weight;
        });
        const float scale = 1.0f / sumOfLanes(total);
        fillRow(scores, seen, all, [&](int at) { return load(scores + at) * scale; });
      }
    }
  }
};
