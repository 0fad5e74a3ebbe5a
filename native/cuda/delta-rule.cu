// The gated delta rule. src/device/delta-rule.ts gives its formulas, and what each pass computes.
//
// A block holds 32 lines of one head's state in registers. Eight neighbouring lanes share two lines, so a sum along a
// line takes three shuffles, and warps meet only to stage the next few tokens in shared memory.
#include "device.h"
#include "spans.h"

enum Pass { kOutputs, kValues, kKeys, kQueries };

constexpr int kHead = 128;  // smaller heads are padded with zeros
constexpr int kScanThreads = 128, kScanWarps = kScanThreads / kWarp;
constexpr int kLineLanes = 8, kOwnLines = 2, kBlockLines = kScanThreads / kLineLanes * kOwnLines;
constexpr int kQuads = kHead / (4 * kLineLanes), kLaneElements = kHead / kWarp;
constexpr int kCheckpointTokens = 64, kPartials = 4, kStagedTokens = 8;

// What is staged of a token. kValue is v in the forward pass, and dy in the others.
enum Staged { kQuery, kKey, kValue, kUpdate, kMinusDv, kLaterDk, kStagedVectors };
struct alignas(16) Token {
  float vectors[kStagedVectors][kHead];
  float alpha, beta;
  float own;  // u . dy
};

struct Links {
  int checkpoint, firstChild, nextSibling;
};

// A head's vector, spread over a warp.
struct Spread {
  float at[kLaneElements];

  template <class T>
  DEVICE static Spread of(const T* from, int size) {
    Spread x;
    UNROLL for (int i = 0; i < kLaneElements; i++) {
      x.at[i] = i * kWarp + lane() < size ? load<1>(from + i * kWarp + lane())[0] : 0;
    }
    return x;
  }

  template <class T>
  DEVICE void put(T* to, float scale, int size = kHead) const {
    UNROLL for (int i = 0; i < kLaneElements; i++) {
      if (i * kWarp + lane() < size) store(to + i * kWarp + lane(), Floats<1>{{at[i] * scale}});
    }
  }

  DEVICE void add(const Spread& other, float scale = 1) {
    UNROLL for (int i = 0; i < kLaneElements; i++) at[i] = fmaf(other.at[i], scale, at[i]);
  }

  DEVICE float dot(const Spread& other) const {
    float total = 0;
    UNROLL for (int i = 0; i < kLaneElements; i++) total = fmaf(at[i], other.at[i], total);
    return sumOfLanes(total);
  }

  DEVICE float inverseLength() const { return 1 / sqrtf(dot(*this) + 1e-6f); }
};

struct Gates {
  float beta, logAlpha;
  float slope;  // of logAlpha by a
};

struct Rule {
  int keyHeads, heads, keySize, valueSize;
  const Real *qkv, *gates;
  const float* decay;

  // One head's places in qkv.
  DEVICE size_t start(size_t row) const { return row * (2 * keyHeads * keySize + heads * valueSize); }
  DEVICE size_t query(size_t row, int head) const { return start(row) + head / (heads / keyHeads) * keySize; }
  DEVICE size_t key(size_t row, int head) const { return query(row, head) + keyHeads * keySize; }
  DEVICE size_t value(size_t row, int head) const { return start(row) + 2 * keyHeads * keySize + head * valueSize; }

  DEVICE Gates gatesOf(size_t row, int head) const {
    const float b = load<1>(gates + 2 * row * heads + head)[0];
    const float a = load<1>(gates + (2 * row + 1) * heads + head)[0] + decay[head], rate = -expf(decay[heads + head]);
    const float softplus = fmaxf(a, 0) + log1pf(expf(-fabsf(a)));
    return {fastReciprocal(1 + expf(-b)), rate * softplus, rate * fastReciprocal(1 + expf(-a))};
  }
};

typedef Floats<kOwnLines> Lines;

// A thread's share of its lines. In memory, a state is [line][kHead].
struct Tile {
  Floats<4> x[kOwnLines][kQuads];

  // Calls body(line, four elements, their place along the line).
  template <class Body>
  DEVICE void each(Body body) {
    UNROLL for (int quad = 0; quad < kQuads; quad++) {
      UNROLL for (int line = 0; line < kOwnLines; line++) {
        body(line, x[line][quad], 4 * (quad * kLineLanes + lane() % kLineLanes));
      }
    }
  }

  // Each line's dot product with `probe`, which moves on by `stride` from line to line.
  DEVICE Lines read(const float* probe, int stride = 0) {
    Floats<2> sums[kOwnLines] = {};
    each([&](int line, Floats<4>& own, int at) {
      const Floats<4> other = load<4>(probe + line * stride + at);
      UNROLL for (int i = 0; i < 4; i++) sums[line][i % 2] = fmaf(own[i], other[i], sums[line][i % 2]);
    });
    Lines totals;
    UNROLL for (int i = 0; i < kOwnLines; i++) totals[i] = sumOfLanes<kLineLanes>(sums[i][0] + sums[i][1]);
    return totals;
  }

  // x = scale x + across along'
  DEVICE void add(float scale, const float* along, Lines across, int stride = 0) {
    each([&](int line, Floats<4>& own, int at) {
      const Floats<4> other = load<4>(along + line * stride + at);
      UNROLL for (int i = 0; i < 4; i++) own[i] = fmaf(other[i], across[line], own[i] * scale);
    });
  }

  DEVICE void addSaved(const float* from) { add(1, from, {{1, 1}}, kHead); }

  DEVICE void save(float* to, float scale) {
    each([&](int line, Floats<4> own, int at) {
      UNROLL for (int i = 0; i < 4; i++) own[i] *= scale;
      store(to + line * kHead + at, own);
    });
  }
};

template <Pass kPass>
DEVICE void scan(const Rule& rule, const Span span, const Links* links, int place, int head, int firstLine,
                 float* states, size_t slotFloats, float* errors, float* partials, Real* y) {
  constexpr bool kReversed = kPass == kValues || kPass == kKeys, kByRow = kPass == kKeys || kPass == kQueries;
  const Links link = kPass == kOutputs ? Links{} : links[place];
  const auto slot = [&](int index) { return states + index * slotFloats + firstLine * kHead; };
  const auto tokenAt = [&](int step) { return kReversed ? span.count - 1 - step : step; };
  const auto put = [&](auto* to, Lines values, int size = kHead) {
    const int own = lane() % kLineLanes;
    if (own < kOwnLines && firstLine + own < size)
      store(to + firstLine + own, Floats<1>{{own ? values[1] : values[0]}});
  };
  Token* staged = sharedMemory<Token>();
  Tile tile = {};
  if (!kReversed && span.from >= 0) {
    tile.each([&](int line, Floats<4>& own, int at) { own = load<4>(slot(span.from) + line * kHead + at); });
  }
  for (int child = link.firstChild; kReversed && child >= 0; child = links[child].nextSibling) {
    tile.addSaved(slot(links[child].checkpoint));
  }

  Lines dLogAlpha = {};
  float laterAlpha = 1;  // a gradient is held before its decay, which the next step applies
  for (int done = 0; done < span.count; done += kStagedTokens) {
    const int count = min(kStagedTokens, span.count - done);
    syncBlock();
    for (int step = warp(); step < count; step += kScanWarps) {
      const size_t row = span.first + tokenAt(done + step), index = row * rule.heads + head;
      const Spread q = Spread::of(rule.qkv + rule.query(row, head), rule.keySize);
      const Spread k = Spread::of(rule.qkv + rule.key(row, head), rule.keySize);
      const Real* value = kPass == kOutputs ? rule.qkv + rule.value(row, head) : y + index * rule.valueSize;
      const Spread v = Spread::of(value, rule.valueSize);
      Spread error = {}, du = {}, dk = {};
      if constexpr (kByRow) error = Spread::of(errors + index * rule.valueSize, rule.valueSize);
      if constexpr (kByRow) du = Spread::of(partials + index * kPartials * kHead, rule.valueSize);
      // Each block changes its own lines of dk, and reads no others.
      if constexpr (kPass == kQueries) {
        dk.at[0] = partials[(index * kPartials + 2) * kHead + firstLine / kBlockLines * kBlockLines + lane()];
      }
      const Gates gates = rule.gatesOf(row, head);
      Token& token = staged[step];
      q.put(token.vectors[kQuery], q.inverseLength() / sqrtf(rule.keySize));
      k.put(token.vectors[kKey], k.inverseLength());
      v.put(token.vectors[kValue], 1);
      if constexpr (kByRow) error.put(token.vectors[kUpdate], gates.beta), du.put(token.vectors[kMinusDv], -gates.beta);
      if constexpr (kPass == kQueries) token.vectors[kLaterDk][lane()] = dk.at[0];
      const float own = kPass == kQueries ? gates.beta * error.dot(v) : 0;
      if (lane() == 0) token.alpha = expf(gates.logAlpha), token.beta = gates.beta, token.own = own;
    }
    syncBlock();

    for (int step = 0; step < count; step++) {
      const int token = tokenAt(done + step);
      const size_t index = size_t(span.first + token) * rule.heads + head;
      const auto& in = staged[step].vectors;
      const auto own = [&](Staged vector) { return load<kOwnLines>(in[vector] + firstLine); };
      const auto partial = [&](int which) { return partials + (index * kPartials + which) * kHead; };
      const float alpha = staged[step].alpha, beta = staged[step].beta;
      const int checkpoint = token % kCheckpointTokens ? -1 : link.checkpoint + token / kCheckpointTokens;
      if constexpr (kPass == kOutputs) {
        Lines error = tile.read(in[kKey]), update, v = own(kValue);
        UNROLL for (int i = 0; i < kOwnLines; i++) update[i] = beta * (error[i] = fmaf(-alpha, error[i], v[i]));
        if (errors) put(errors + index * rule.valueSize, error, rule.valueSize);
        tile.add(alpha, in[kKey], update);
        put(y + index * rule.valueSize, tile.read(in[kQuery]), rule.valueSize);
      } else if constexpr (kPass == kValues) {
        tile.add(laterAlpha, in[kQuery], own(kValue));
        const Lines du = tile.read(in[kKey]);
        tile.add(1, in[kKey], {{-beta * du[0], -beta * du[1]}});
        put(partial(0), du);
      } else if constexpr (kPass == kKeys) {
        const Lines later = tile.read(in[kUpdate]);
        put(partial(2), {{laterAlpha * later[0], laterAlpha * later[1]}});
        tile.add(laterAlpha, in[kValue], own(kQuery));
        tile.add(1, in[kMinusDv], own(kKey));
      } else {
        if (checkpoint >= 0) dLogAlpha = tile.read(slot(checkpoint), kHead);
        const Lines q = own(kQuery), k = own(kKey), erased = tile.read(in[kMinusDv]);
        Lines dq = tile.read(in[kValue]), dk = load<kOwnLines>(in[kLaterDk] + firstLine % kBlockLines);
        tile.add(alpha, in[kUpdate], k);
        put(partial(3), dLogAlpha);
        UNROLL for (int i = 0; i < kOwnLines; i++) {
          dLogAlpha[i] += k[i] * fmaf(-alpha, erased[i], dk[i]) - q[i] * alpha * dq[i];
          dq[i] = fmaf(staged[step].own, k[i], alpha * dq[i]);
          dk[i] = fmaf(staged[step].own, q[i], fmaf(alpha, erased[i], dk[i]));
        }
        put(partial(1), dq), put(partial(2), dk);
      }
      laterAlpha = alpha;
      if (kReversed && checkpoint >= 0) tile.save(slot(checkpoint), alpha);
    }
  }
  if (!kReversed && span.to >= 0) tile.save(slot(span.to), 1);
}

// The grid is [span][head][lines]. `y` is the outputs, or their gradient.
KERNEL(deltaScan, kScanThreads, kStagedTokens * sizeof(Token), 4)
(int keyHeads, int heads, int keySize, int valueSize, const Real* qkv, const Real* gates, const float* decay,
 float* errors, float* partials, int pass, int firstSpan, int firstHead, int headCount, const Span* spans,
 const Links* links, float* states, Real* y) {
  awaitInputs();
  const Rule rule = {keyHeads, heads, keySize, valueSize, qkv, gates, decay};
  const int blocks = divideUp(max(keySize, valueSize), kBlockLines), task = blockIdx.x / blocks;
  const int place = firstSpan + task / headCount, head = firstHead + task % headCount;
  const int line = blockIdx.x % blocks * kBlockLines + threadIdx.x / kLineLanes * kOwnLines;
  const Span span = spans[place];
  if (span.count == 0) return;
  const size_t slotFloats = size_t(headCount) * kHead * kHead;
  states += task % headCount * kHead * kHead;
  if (pass == kOutputs) scan<kOutputs>(rule, span, links, place, head, line, states, slotFloats, errors, partials, y);
  if (pass == kValues) scan<kValues>(rule, span, links, place, head, line, states, slotFloats, errors, partials, y);
  if (pass == kKeys) scan<kKeys>(rule, span, links, place, head, line, states, slotFloats, errors, partials, y);
  if (pass == kQueries) scan<kQueries>(rule, span, links, place, head, line, states, slotFloats, errors, partials, y);
}

// The grid is [token][key head], and a block is one warp.
KERNEL(deltaGradients, kWarp, 0)
(int keyHeads, int heads, int keySize, int valueSize, const Real* qkv, const Real* gates, const float* decay,
 const float* errors, const float* partials, Real* dQkv, Real* dGates, Real* dDecay) {
  awaitInputs();
  const Rule rule = {keyHeads, heads, keySize, valueSize, qkv, gates, decay};
  const size_t row = blockIdx.x / keyHeads;
  const int group = heads / keyHeads, firstHead = blockIdx.x % keyHeads * group;
  Spread dq = {}, dk = {};
  for (int head = firstHead; head < firstHead + group; head++) {
    const size_t index = row * heads + head, at = 2 * row * heads + head;
    const auto partial = [&](int which) {
      return Spread::of(partials + (index * kPartials + which) * kHead, which ? keySize : valueSize);
    };
    const Gates gate = rule.gatesOf(row, head);
    const Spread du = partial(0), shares = partial(3);
    dq.add(partial(1)), dk.add(partial(2));
    du.put(dQkv + rule.value(row, head), gate.beta, valueSize);
    float dLogAlpha = 0;
    UNROLL for (int i = 0; i < kLaneElements; i++) dLogAlpha += shares.at[i];
    dLogAlpha = sumOfLanes(dLogAlpha);
    const float dBeta = du.dot(Spread::of(errors + index * valueSize, valueSize));
    if (lane() > 0) continue;
    store(dGates + at, Floats<1>{{dBeta * gate.beta * (1 - gate.beta)}});
    store(dGates + at + heads, Floats<1>{{dLogAlpha * gate.slope}});
    store(dDecay + at, Floats<1>{{dLogAlpha * gate.slope}});
    store(dDecay + at + heads, Floats<1>{{dLogAlpha * gate.logAlpha}});
  }
  // From the gradient of scale x / |x| to that of x.
  const auto finish = [&](size_t at, Spread gradient, float scale) {
    const Spread x = Spread::of(qkv + at, keySize);
    const float inverse = x.inverseLength();
    gradient.add(x, -x.dot(gradient) * inverse * inverse);
    gradient.put(dQkv + at, inverse * scale, keySize);
  };
  finish(rule.query(row, firstHead), dq, 1 / sqrtf(keySize));
  finish(rule.key(row, firstHead), dk, 1);
}
