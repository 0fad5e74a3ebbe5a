// Rotary, grouped-query attention over a token forest. Queries that share a prefix read its keys once.

void attention(const Attention& plan, const float* qkv, float* pageData, float* y) {
  const Pages pages{pageData, plan.kvHeads, plan.headSize};
  forKeysAndValues(plan, qkv, [&](int slot, int kvHead, const float* key, const float* value) {
    pages.write(slot, kvHead, key, value);
  });

  const int group = plan.heads / plan.kvHeads;
  const int tileTokens = larger(1, 24 / group), tileRows = tileTokens * group;
  const size_t pitch = paddedHeadSize(plan.headSize);
  reserveTaskScratch(tileRows * (2 * pitch + QueryTile::scoreStride(plan)));
  parallel(divideUp(plan.tokens, tileTokens) * plan.kvHeads, [&](int task) {
    const int begin = task / plan.kvHeads * tileTokens, kvHead = task % plan.kvHeads;
    const QueryTile tile{plan, begin, smaller(plan.tokens, begin + tileTokens), group, kvHead, 0, plan.segmentCount};
    float* queries = taskScratch();
    float* mixed = queries + tileRows * pitch;
    float* scores = mixed + tileRows * pitch;
    const auto forHeads = [&](auto body) {
      for (int token = begin, row = 0; token < tile.end; token++) {
        for (int head = kvHead * group; head < (kvHead + 1) * group; head++) body(token, head, row++);
      }
    };

    forHeads([&](int token, int head, int row) {
      rotate(plan, token, qkv + token * qkvWidth(plan) + head * plan.headSize, queryScale(plan, token), 1,
             queries + row * pitch);
    });
    tile.dotWithColumns(queries, pages, scores);
    tile.softmax(scores);
    tile.mixRows(scores, pages, mixed);
    forHeads([&](int token, int head, int row) {
      float* out = y + (size_t(token) * plan.heads + head) * plan.headSize;
      forVectors(plan.headSize, [&](int at, int count) { store(out + at, load(mixed + row * pitch + at), count); });
    });
  });
}

// The probabilities are recomputed, not stored. A task is one query head over some whole trees, and has its own key
// and value gradients; those are added up over each group of heads afterwards, in a fixed order.
class AttentionBackward {
 public:
  AttentionBackward(const Attention& plan, const float* qkv, const float* dy, float* dQkv)
      : plan_(plan), qkv_(qkv), dy_(dy), dQkv_(dQkv), pitch_(paddedHeadSize(plan.headSize)) {
    const size_t store = plan.pageCount * pageFloats(plan.kvHeads, plan.headSize);
    const size_t gradients = size_t(plan.heads) * plan.tokens * pitch_;
    float* scratch = sharedScratch(2 * store + 2 * gradients + plan.segmentCount + 1);
    keysThenValues_ = {scratch, plan.kvHeads, plan.headSize};
    valuesThenKeys_ = {scratch + store, plan.kvHeads, plan.headSize};
    dKeys_ = scratch + 2 * store;
    dValues_ = dKeys_ + gradients;
    roots_ = reinterpret_cast<int32_t*>(dValues_ + gradients);
  }

  void run() {
    forKeysAndValues(plan_, qkv_, [&](int slot, int kvHead, const float* key, const float* value) {
      keysThenValues_.write(slot, kvHead, key, value);
      valuesThenKeys_.write(slot, kvHead, value, key);
    });

    int trees = 0;
    for (int index = 0; index < plan_.segmentCount; index++) {
      if (plan_.segments[index].position == 0) roots_[trees++] = index;
    }
    roots_[trees] = plan_.segmentCount;
    reserveTaskScratch(kTileTokens * (3 * pitch_ + 2 * QueryTile::scoreStride(plan_)));
    parallel(trees * plan_.heads, [&](int task) { backThroughTree(task / plan_.heads, task % plan_.heads); });

    forRows(plan_.tokens, plan_.heads * plan_.headSize, [&](size_t token) { collectKeysAndValues(token); });
  }

 private:
  static constexpr int kTileTokens = 24;

  int group() const { return plan_.heads / plan_.kvHeads; }
  size_t gradientOf(int head, size_t token) const { return (size_t(head) * plan_.tokens + token) * pitch_; }

  void backThroughTree(int tree, int head) const {
    const Segment& root = plan_.segments[roots_[tree]];
    const size_t bytes = (root.queryEnd - root.queryBegin) * pitch_ * sizeof(float);
    __builtin_memset(dKeys_ + gradientOf(head, root.queryBegin), 0, bytes);
    __builtin_memset(dValues_ + gradientOf(head, root.queryBegin), 0, bytes);
    for (int begin = root.queryBegin; begin < root.queryEnd; begin += kTileTokens) {
      const int end = smaller(root.queryEnd, begin + kTileTokens);
      backThroughTile({plan_, begin, end, 1, head / group(), roots_[tree], roots_[tree + 1]}, head);
    }
  }

  void backThroughTile(const QueryTile& tile, int head) const {
    const int size = plan_.headSize;
    const size_t stride = QueryTile::scoreStride(plan_);
    float* queries = taskScratch();
    float* incoming = queries + kTileTokens * pitch_;
    float* dQueries = incoming + kTileTokens * pitch_;
    float* weights = dQueries + kTileTokens * pitch_;
    float* dScores = weights + kTileTokens * stride;

    for (int token = tile.begin, row = 0; token < tile.end; token++, row++) {
      rotate(plan_, token, qkv_ + token * qkvWidth(plan_) + head * size, queryScale(plan_, token), 1,
             queries + row * pitch_);
      const float* from = dy_ + (size_t(token) * plan_.heads + head) * size;
      forVectors(size, [&](int at, int count) { store(incoming + row * pitch_ + at, load(from + at, count)); });
    }
    tile.dotWithColumns(queries, keysThenValues_, weights);
    tile.softmax(weights);
    tile.dotWithColumns(incoming, valuesThenKeys_, dScores);

    const Span all = tile.reach(tile.begin, tile.end);
    for (int token = tile.begin, row = 0; token < tile.end; token++, row++) {
      const Span seen = seenBy(plan_, token);
      const float* weight = weights + row * stride;
      float* dScore = dScores + row * stride;
      const float expected = dot(weight + seen.begin, dScore + seen.begin, seen.length());
      QueryTile::fillRow(dScore, seen, all, [&](int at) { return load(weight + at) * (load(dScore + at) - expected); });
    }

    tile.mixRows(dScores, valuesThenKeys_, dQueries);
    for (int token = tile.begin, row = 0; token < tile.end; token++, row++) {
      rotate(plan_, token, dQueries + row * pitch_, queryScale(plan_, token), -1,
             dQkv_ + token * qkvWidth(plan_) + head * size);
    }
    tile.forSegments([&](const Segment& segment, int row, int rows, Span keys) {
      const size_t from = row * stride + segment.position + keys.begin;
      const size_t to = gradientOf(head, segment.queryBegin + keys.begin);
      smallProduct({dScores + from, 1, stride}, queries + row * pitch_, pitch_, keys.length(), size, rows, dKeys_ + to,
                   pitch_, true);
      smallProduct({weights + from, 1, stride}, incoming + row * pitch_, pitch_, keys.length(), size, rows,
                   dValues_ + to, pitch_, true);
    });
  }

  void collectKeysAndValues(size_t token) const {
    const int size = plan_.headSize;
    for (int kvHead = 0; kvHead < plan_.kvHeads; kvHead++) {
      const size_t first = gradientOf(kvHead * group(), token);
      float* dKey = dQkv_ + token * qkvWidth(plan_) + (plan_.heads + kvHead) * size;
      forVectors(size, [&](int at, int count) {
        Vec key{}, value{};
        for (int head = kvHead * group(); head < (kvHead + 1) * group(); head++) {
          key += load(dKeys_ + gradientOf(head, token) + at);
          value += load(dValues_ + gradientOf(head, token) + at);
        }
        store(dKeys_ + first + at, key);
        store(dKey + plan_.kvHeads * size + at, value, count);
      });
      rotate(plan_, token, dKeys_ + first, 1, -1, dKey);
    }
  }

  const Attention& plan_;
  const float* qkv_;
  const float* dy_;
  float* dQkv_;
  size_t pitch_;
  Pages keysThenValues_, valuesThenKeys_;
  float* dKeys_;    // [head][token][pitch]
  float* dValues_;  // [head][token][pitch]
  int32_t* roots_;  // each tree's first segment, then the segment count
};

void attentionBackward(const Attention& plan, const float* qkv, const float* dy, float* dQkv) {
  AttentionBackward(plan, qkv, dy, dQkv).run();
}
