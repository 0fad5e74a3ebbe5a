// Short causal convolutions over a forest, and the gates around them.

// The last span that begins at or before a row.
const ForestSpan* spanOf(const Convolution& plan, int row) {
  int low = 0;
  for (int high = plan.spanCount; high - low > 1;) {
    const int middle = (low + high) / 2;
    (plan.spans[middle].first <= row ? low : high) = middle;
  }
  return plan.spans + low;
}

// The input that lies `offset` tokens after a span's first, or before it if that is negative. Null stands for zeros.
const float* inputAt(const Convolution& plan, const float* states, const ForestSpan* span, int offset) {
  for (; offset < 0 && span->parent >= 0; offset += span->count) span = plan.spans + span->parent;
  if (offset >= 0) return plan.x.data + (span->first + offset) * plan.x.stride;
  if (!states || span->from < 0) return nullptr;
  return states + ((span->from + size_t(1)) * (plan.taps - 1) + offset) * plan.channels;
}

// to += a * b
RLR_INLINE void addProduct(int width, const float* a, const float* b, float* to) {
  forVectors(width, [&](int at, int count) {
    store(to + at, multiplyAdd(load(a + at, count), load(b + at, count), load(to + at, count)), count);
  });
}

struct Gated {
  Vec value, slope;
};

RLR_INLINE Gated gated(Gating gating, Vec x) {
  if (gating == Gating::kIdentity) return {x, splat(1.0f)};
  const Vec open = sigmoid(x);
  if (gating == Gating::kSigmoid) return {open, open * (1.0f - open)};
  return {x * open, open * multiplyAdd(x, 1.0f - open, splat(1.0f))};
}

void convolve(const Convolution& plan, const float* bias, Gating gating, const float* dy, float* states, float* y) {
  const int taps = plan.taps, width = plan.channels;
  forRows(plan.rows, width, [&](size_t row) {
    const ForestSpan* span = spanOf(plan, row);
    float* sums = y + row * width;
    forVectors(width, [&](int at, int count) { store(sums + at, bias ? load(bias + at, count) : Vec{}, count); });
    for (int tap = 0; tap < taps; tap++) {
      const float* input = inputAt(plan, states, span, int(row) - span->first - (taps - 1) + tap);
      if (input) addProduct(width, plan.weight + size_t(tap) * width, input, sums);
    }
    forVectors(width, [&](int at, int count) {
      const Gated result = gated(gating, load(sums + at, count));
      store(sums + at, dy ? load(dy + row * width + at, count) * result.slope : result.value, count);
    });
  });
  if (!states) return;
  forRows(plan.spanCount, width, [&](size_t index) {
    const ForestSpan* span = plan.spans + index;
    // Oldest first, since a state may shift within its own row.
    for (int kept = 0; kept < taps - 1; kept++) {
      const float* input = inputAt(plan, states, span, span->count - (taps - 1) + kept);
      float* to = states + (size_t(span->to) * (taps - 1) + kept) * width;
      forVectors(width, [&](int at, int count) { store(to + at, input ? load(input + at, count) : Vec{}, count); });
    }
  });
}

void convolveBackward(const Convolution& plan, const float* dy, Columns dx, float* dWeight) {
  const int taps = plan.taps, width = plan.channels;
  forRowsSumming(plan.rows, dWeight ? taps * width : 0, dWeight, [&](size_t row, float* partial) {
    const ForestSpan* own = spanOf(plan, row);
    const int index = own - plan.spans, offset = int(row) - own->first;
    for (int tap = 0; dWeight && tap < taps; tap++) {
      const float* input = inputAt(plan, nullptr, own, offset - (taps - 1) + tap);
      if (input) addProduct(width, dy + row * width, input, partial + size_t(tap) * width);
    }

    // A token near its span's end is also read by the spans below that, which follow it in the list.
    float* total = dx.data + row * dx.stride;
    __builtin_memset(total, 0, width * sizeof(float));
    const ForestSpan* end = offset + taps <= own->count ? own + 1 : plan.spans + plan.spanCount;
    for (const ForestSpan* span = own; span == own || (span < end && span->parent >= index); span++) {
      const int gap = span->position - own->position - offset;
      for (int ahead = larger(gap, 0); ahead < smaller(taps, gap + span->count); ahead++) {
        const float* weight = plan.weight + size_t(taps - 1 - ahead) * width;
        addProduct(width, weight, dy + size_t(span->first + ahead - gap) * width, total);
      }
    }
  });
}

void multiplyGated(int rows, int width, Columns value, Columns gate, Gating gating, float* y) {
  forRows(rows, width, [=](size_t row) {
    forVectors(width, [&](int at, int count) {
      const Gated open = gated(gating, load(gate.data + row * gate.stride + at, count));
      store(y + row * width + at, load(value.data + row * value.stride + at, count) * open.value, count);
    });
  });
}

void multiplyGatedBackward(int rows, int width, Columns value, Columns gate, Gating gating, const float* dy,
                           Columns dValue, Columns dGate) {
  forRows(rows, width, [=](size_t row) {
    forVectors(width, [&](int at, int count) {
      const Gated open = gated(gating, load(gate.data + row * gate.stride + at, count));
      const Vec incoming = load(dy + row * width + at, count),
                input = load(value.data + row * value.stride + at, count);
      store(dValue.data + row * dValue.stride + at, incoming * open.value, count);
      store(dGate.data + row * dGate.stride + at, incoming * input * open.slope, count);
    });
  });
}
