// Short causal convolutions over a forest, and the gates around them. A pointer with a stride is to some columns of a
// wider matrix, and `offsets` is the bitwise or of those strides and first columns.
#include "device.h"
#include "spans.h"

// GATINGS in src/device/recurrent.ts.
enum Gating { kIdentity, kSilu, kSigmoid };

struct Gated {
  float value, slope;
};

DEVICE Gated gated(int gating, float x) {
  if (gating == kIdentity) return {x, 1};
  const float open = fastReciprocal(1 + fastExp(-x));
  if (gating == kSigmoid) return {open, open * (1 - open)};
  return {x * open, open * fmaf(x, 1 - open, 1.0f)};
}

// The last span that begins at or before a row.
DEVICE int spanOf(const Span* spans, int spanCount, int rows, int row) {
  if (spanCount == rows) return row;
  int low = 0;
  for (int high = spanCount; high - low > 1;) {
    const int middle = (low + high) / 2;
    if (spans[middle].first <= row)
      low = middle;
    else
      high = middle;
  }
  return low;
}

// One pack of channels of a convolution's input.
template <int N>
struct Inputs {
  const Span* spans;
  const Real* x;
  int stride, taps, columns;
  const float* states;

  // `offset` tokens after a span's first, or before it if that is negative.
  DEVICE Floats<N> at(Span span, int offset) const {
    for (; offset < 0 && span.parent >= 0; offset += span.count) span = spans[span.parent];
    if (offset >= 0) return load<N>(x + size_t(span.first + offset) * stride);
    if (!states || span.from < 0) return {};
    return load<N>(states + ((span.from + size_t(1)) * (taps - 1) + offset) * columns);
  }
};

template <int N>
DEVICE void addProduct(const Floats<N>& a, const Floats<N>& b, Floats<N>& total) {
  UNROLL for (int i = 0; i < N; i++) total[i] = fmaf(a[i], b[i], total[i]);
}

// With `dy`, y is the gradient before the gating. `bias` and `states` may be null.
KERNEL(convolve, kPackThreads, 0)
(const Span* spans, int spanCount, const Real* x, int stride, const float* weight, int taps, const float* bias,
 int gating, const Real* dy, float* states, Real* y, int offsets, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, offsets, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    const Span span = spans[spanOf(spans, spanCount, rows, row)];
    const Inputs<N> inputs = {spans, x + column, stride, taps, columns, states ? states + column : nullptr};
    // A state may be replaced in its own row, so one thread takes all the tokens that read it, and then writes it.
    const int own = int(row) - span.first, readers = states ? taps - 1 : 1;
    if (own >= span.count || (own > 0 && own < readers)) return;
    for (int offset = own; offset < min(span.count, max(own + 1, readers)); offset++) {
      const size_t place = size_t(span.first + offset) * columns + column;
      Floats<N> sums = bias ? load<N>(bias + column) : Floats<N>{};
      for (int tap = 0; tap < taps; tap++)
        addProduct(load<N>(weight + tap * columns + column), inputs.at(span, offset - (taps - 1) + tap), sums);
      const Floats<N> incoming = dy ? load<N>(dy + place) : Floats<N>{};
      UNROLL for (int i = 0; i < N; i++) {
        const Gated result = gated(gating, sums[i]);
        sums[i] = dy ? incoming[i] * result.slope : result.value;
      }
      store(y + place, sums);
    }
    for (int kept = 0; states && own == 0 && kept < taps - 1; kept++) {
      float* to = states + (size_t(span.to) * (taps - 1) + kept) * columns + column;
      store(to, inputs.at(span, span.count - (taps - 1) + kept));
    }
  });
}

KERNEL(convolveBackward, kPackThreads, 0)
(const Span* spans, int spanCount, const float* weight, int taps, const Real* dy, Real* dx, int stride, int offsets,
 int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, offsets, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    const int index = spanOf(spans, spanCount, rows, row);
    const Span own = spans[index];
    // A token near its span's end is also read by the spans below that, which follow it in the list.
    const int offset = int(row) - own.first, end = offset + taps <= own.count ? index + 1 : spanCount;
    Floats<N> total = {};
    for (int at = index; at == index || (at < end && spans[at].parent >= index); at++) {
      const Span span = spans[at];
      const int gap = span.position - own.position - offset;
      for (int ahead = max(gap, 0); ahead < min(taps, gap + span.count); ahead++) {
        const Floats<N> incoming = load<N>(dy + size_t(span.first + ahead - gap) * columns + column);
        addProduct(load<N>(weight + (taps - 1 - ahead) * columns + column), incoming, total);
      }
    }
    store(dx + row * stride + column, total);
  });
}

// The weight's gradient within each chunk of rows, into partials[chunk][tap][column].
KERNEL(sumTaps, kPackThreads, 0)
(const Span* spans, int spanCount, const Real* x, int stride, int taps, const Real* dy, float* partials, int chunkRows,
 int offsets, int rows, int columns) {
  awaitInputs();
  forPacks(divideUp(rows, chunkRows) * taps, columns, offsets, [&](auto pack, size_t task, int column) {
    constexpr int N = pack.size;
    const int first = int(task) / taps * chunkRows, back = taps - 1 - int(task) % taps;
    const Inputs<N> inputs = {spans, x + column, stride, taps, columns, nullptr};
    int index = spanOf(spans, spanCount, rows, first);
    Span span = spans[index];
    Floats<N> total = {};
    for (int row = first; row < min(rows, first + chunkRows); row++) {
      if (row == span.first + span.count) span = spans[++index];
      addProduct(load<N>(dy + size_t(row) * columns + column), inputs.at(span, row - span.first - back), total);
    }
    store(partials + task * columns + column, total);
  });
}

KERNEL(multiplyGated, kPackThreads, 0)
(const Real* value, int valueStride, const Real* gate, int gateStride, int gating, Real* y, int offsets, int rows,
 int columns) {
  awaitInputs();
  forPacks(rows, columns, offsets, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    Floats<N> values = load<N>(value + row * valueStride + column), gates = load<N>(gate + row * gateStride + column);
    UNROLL for (int i = 0; i < N; i++) values[i] *= gated(gating, gates[i]).value;
    store(y + row * columns + column, values);
  });
}

KERNEL(multiplyGatedBackward, kPackThreads, 0)
(const Real* value, int valueStride, const Real* gate, int gateStride, int gating, const Real* dy, Real* dValue,
 int dValueStride, Real* dGate, int dGateStride, int offsets, int rows, int columns) {
  awaitInputs();
  forPacks(rows, columns, offsets, [&](auto pack, size_t row, int column) {
    constexpr int N = pack.size;
    Floats<N> values = load<N>(value + row * valueStride + column), gates = load<N>(gate + row * gateStride + column);
    const Floats<N> incoming = load<N>(dy + row * columns + column);
    UNROLL for (int i = 0; i < N; i++) {
      const Gated open = gated(gating, gates[i]);
      gates[i] = incoming[i] * values[i] * open.slope;
      values[i] = incoming[i] * open.value;
    }
    store(dValue + row * dValueStride + column, values);
    store(dGate + row * dGateStride + column, gates);
  });
}
