// The gated delta rule. src/device/delta-rule.ts gives its formulas, and what each pass computes.
//
// A task holds kScanLines lines of one head's state, a line to a lane, so no sum ever crosses lanes.

constexpr int kScanVectors = 4, kScanLines = kScanVectors * kLanes;
constexpr float kUnitEpsilon = 1e-6f;

// Some lines of a state, or of its gradient, as [length][kScanLines].
struct ScanTile {
  float* x;
  int length;

  size_t floats() const { return size_t(length) * kScanLines; }

  // With `Write`, x = scale x + along across'. Then, with `Read`, sums = probe' x.
  template <bool Write, bool Read>
  void sweep(float scale, const float* along, const float* across, const float* probe, float* sums) const {
    Vec factors[kScanVectors] = {}, totals[kScanVectors] = {};
    RLR_UNROLL for (int v = 0; Write && v < kScanVectors; v++) factors[v] = load(across + v * kLanes);
    float* at = x;
    for (int i = 0, end = length; i < end; i++) {
      const Vec written = splat(Write ? along[i] : 0), read = splat(Read ? probe[i] : 0);
      RLR_UNROLL for (int v = 0; v < kScanVectors; v++, at += kLanes) {
        Vec value = load(at);
        if (Write) store(at, value = multiplyAdd(value, splat(scale), written * factors[v]));
        if (Read) totals[v] = multiplyAdd(value, read, totals[v]);
      }
    }
    RLR_UNROLL for (int v = 0; Read && v < kScanVectors; v++) store(sums + v * kLanes, totals[v]);
  }

  void read(const float* probe, float* sums) const { sweep<false, true>(0, nullptr, nullptr, probe, sums); }
  void add(float scale, const float* along, const float* across) const {
    sweep<true, false>(scale, along, across, nullptr, nullptr);
  }
  void step(float scale, const float* along, const float* across, const float* probe, float* sums) const {
    sweep<true, true>(scale, along, across, probe, sums);
  }
};

RLR_INLINE void scaleInto(float* to, const float* from, float scale, size_t count) {
  for (size_t at = 0; at < count; at++) to[at] = from[at] * scale;
}

RLR_INLINE float inverseLength(const float* x, int size) { return 1 / __builtin_sqrtf(dot(x, x, size) + kUnitEpsilon); }

struct DeltaGates {
  float beta, logAlpha, alpha;
  float slope;  // of logAlpha by a

  DeltaGates(const DeltaRule& rule, size_t row, int head) {
    const int heads = rule.valueHeads;
    const float a = rule.gates[(2 * row + 1) * heads + head] + rule.decay[head];
    const float rate = -__builtin_expf(rule.decay[heads + head]);
    const Vec open = sigmoid(Vec{rule.gates[2 * row * heads + head], a});
    beta = open[0], slope = rate * open[1];
    logAlpha = rate * (larger(a, 0.0f) + __builtin_log1pf(__builtin_expf(-__builtin_fabsf(a))));
    alpha = __builtin_expf(logAlpha);
  }
};

// One head's places in a row of qkv.
struct DeltaOffsets {
  size_t query, key, value;

  DeltaOffsets(const DeltaRule& rule, size_t row, int head) {
    const size_t keys = size_t(rule.keyHeads) * rule.keySize;
    const size_t start = row * (2 * keys + size_t(rule.valueHeads) * rule.valueSize);
    query = start + head / (rule.valueHeads / rule.keyHeads) * rule.keySize;
    key = query + keys;
    value = start + 2 * keys + head * rule.valueSize;
  }
};

void scanLines(const DeltaRule& rule, const DeltaScan& scan, int place, int head, int firstLine) {
  const ForestSpan& span = scan.spans[place];
  const DeltaLinks& links = scan.links[place];
  const int keySize = rule.keySize, valueSize = rule.valueSize;
  const bool byColumn = scan.pass == kDeltaOutputs || scan.pass == kDeltaValues;
  const bool reversed = scan.pass == kDeltaValues || scan.pass == kDeltaKeys;
  const int lines = smaller(kScanLines, (byColumn ? valueSize : keySize) - firstLine);
  if (lines <= 0) return;
  const ScanTile tile = {taskScratch(), byColumn ? keySize : valueSize};
  const auto slot = [&](int index) {
    return scan.states +
           ((size_t(index) * scan.headCount + head - scan.firstHead) * kDeltaHead + firstLine) * kDeltaHead;
  };
  float q[kDeltaHead] = {}, k[kDeltaHead] = {}, u[kDeltaHead] = {}, minusDv[kDeltaHead] = {}, dy[kDeltaHead] = {};
  if (!reversed && span.from >= 0) {
    scaleInto(tile.x, slot(span.from), 1, tile.floats());
  } else {
    __builtin_memset(tile.x, 0, tile.floats() * sizeof(float));
  }
  for (int child = links.firstChild; reversed && child >= 0; child = scan.links[child].nextSibling) {
    const float* gradient = slot(scan.links[child].checkpoint);
    for (size_t at = 0; at < tile.floats(); at++) tile.x[at] += gradient[at];
  }

  float sums[kScanLines], results[kScanLines], dLogAlpha[kScanLines] = {};
  float laterAlpha = 1;  // a gradient is held before its decay, which the next step applies
  for (int step = 0; step < span.count; step++) {
    const int token = reversed ? span.count - 1 - step : step;
    const size_t row = span.first + token, index = row * rule.valueHeads + head;
    const DeltaGates gates(rule, row, head);
    const DeltaOffsets in(rule, row, head);
    const float *query = rule.qkv + in.query, *key = rule.qkv + in.key;
    scaleInto(q, query, inverseLength(query, keySize) / __builtin_sqrtf(keySize), keySize);
    scaleInto(k, key, inverseLength(key, keySize), keySize);

    if (scan.pass == kDeltaOutputs) {
      tile.read(k, sums);
      for (int i = 0; i < lines; i++) sums[i] = rule.qkv[in.value + firstLine + i] - gates.alpha * sums[i];
      if (rule.errors) scaleInto(rule.errors + index * valueSize + firstLine, sums, 1, lines);
      scaleInto(u, sums, gates.beta, lines);
      tile.step(gates.alpha, k, u, q, results);
      scaleInto(scan.y + index * valueSize + firstLine, results, 1, lines);
      continue;
    }

    float *du = rule.partials + index * kDeltaPartials, *dq = du + kDeltaHead, *dk = dq + kDeltaHead;
    scaleInto(dy, scan.y + index * valueSize, 1, valueSize);
    if (!byColumn) {
      scaleInto(u, rule.errors + index * valueSize, gates.beta, valueSize);
      scaleInto(minusDv, du, -gates.beta, valueSize);
    }
    float* checkpoint = token % kCheckpointTokens ? nullptr : slot(links.checkpoint + token / kCheckpointTokens);
    if (scan.pass == kDeltaValues) {
      tile.step(laterAlpha, q, dy + firstLine, k, du + firstLine);
      scaleInto(minusDv, du + firstLine, -gates.beta, lines);
      tile.add(1, k, minusDv);
    } else if (scan.pass == kDeltaKeys) {
      tile.read(u, sums);
      scaleInto(dk + firstLine, sums, laterAlpha, lines);
      tile.add(laterAlpha, dy, q + firstLine);
      tile.add(1, minusDv, k + firstLine);
    } else {
      if (checkpoint) {
        __builtin_memset(dLogAlpha, 0, sizeof dLogAlpha);
        for (size_t at = 0; at < tile.floats(); at += kScanLines) {
          for (int i = 0; i < kScanLines; i++) dLogAlpha[i] += checkpoint[at + i] * tile.x[at + i];
        }
      }
      tile.read(minusDv, sums);
      tile.read(dy, results);
      tile.add(gates.alpha, u, k + firstLine);
      const float own = dot(u, dy, valueSize);
      for (int i = 0, line = firstLine; i < lines; i++, line++) {
        dk[kDeltaHead + line] = dLogAlpha[i];
        dLogAlpha[i] += k[line] * (dk[line] - gates.alpha * sums[i]) - q[line] * gates.alpha * results[i];
        dq[line] = gates.alpha * results[i] + own * k[line];
        dk[line] += gates.alpha * sums[i] + own * q[line];
      }
    }
    laterAlpha = gates.alpha;
    if (reversed && checkpoint) scaleInto(checkpoint, tile.x, laterAlpha, tile.floats());
  }
  if (!reversed && span.to >= 0) scaleInto(slot(span.to), tile.x, 1, tile.floats());
}

void deltaScan(const DeltaRule& rule, const DeltaScan& scan) {
  const int tiles = divideUp(larger(rule.keySize, rule.valueSize), kScanLines);
  reserveTaskScratch(kDeltaHead * kScanLines);
  parallel(scan.spanCount * scan.headCount * tiles, [&](int task) {
    const int place = scan.firstSpan + task / tiles / scan.headCount;
    scanLines(rule, scan, place, scan.firstHead + task / tiles % scan.headCount, task % tiles * kScanLines);
  });
}

// From the gradient of scale x / |x| to that of x, in place.
RLR_INLINE void unitBackward(const float* x, int size, float scale, float* dx) {
  const float inverse = inverseLength(x, size), along = dot(x, dx, size) * inverse * inverse;
  for (int i = 0; i < size; i++) dx[i] = (dx[i] - x[i] * along) * inverse * scale;
}

void deltaGradients(const DeltaRule& rule, float* dQkv, float* dGates, float* dDecay) {
  const int heads = rule.valueHeads, group = heads / rule.keyHeads;
  const int keySize = rule.keySize, valueSize = rule.valueSize;
  forRows(rule.tokens, heads * valueSize, [&](size_t row) {
    for (int head = 0; head < heads; head++) {
      const size_t index = row * heads + head, at = 2 * row * heads + head;
      const float *du = rule.partials + index * kDeltaPartials, *dq = du + kDeltaHead, *dk = dq + kDeltaHead;
      const DeltaGates gates(rule, row, head);
      const DeltaOffsets in(rule, row, head);
      float dLogAlpha = 0;
      for (int i = 0; i < keySize; i++) {
        dLogAlpha += dk[kDeltaHead + i];
        dQkv[in.query + i] = (head % group ? dQkv[in.query + i] : 0) + dq[i];
        dQkv[in.key + i] = (head % group ? dQkv[in.key + i] : 0) + dk[i];
      }
      scaleInto(dQkv + in.value, du, gates.beta, valueSize);
      dGates[at] = dot(du, rule.errors + index * valueSize, valueSize) * gates.beta * (1 - gates.beta);
      dGates[at + heads] = dDecay[at] = dLogAlpha * gates.slope;
      dDecay[at + heads] = dLogAlpha * gates.logAlpha;
      if ((head + 1) % group) continue;
      unitBackward(rule.qkv + in.query, keySize, 1 / __builtin_sqrtf(keySize), dQkv + in.query);
      unitBackward(rule.qkv + in.key, keySize, 1, dQkv + in.key);
    }
  });
}
