#include "arguments.h"

namespace rlr {
namespace {

constexpr int kMostTaps = 1024, kMostChannels = 1 << 20;

Columns readRange(Arguments& in, const char* name, int rows, int width) {
  const int columns = in.integer("columns", width, Arguments::kLargestSize);
  const int first = in.integer("first column", 0, columns - width);
  return {in.array(name, rows, columns) + first, size_t(columns), 1};
}

Gating readGating(Arguments& in) { return Gating(in.integer("gating", 0, int(Gating::kSigmoid))); }

Convolution readPlan(Arguments& in, int stateCount) {
  Convolution plan{};
  plan.rows = in.size("rows");
  plan.channels = in.integer("channels", 1, kMostChannels);
  plan.taps = in.integer("taps", 2, kMostTaps);
  const Span<const ForestSpan> spans = readSpans(in, plan.rows, stateCount);
  plan.spans = spans.data, plan.spanCount = spans.length;
  plan.x = readRange(in, "x", plan.rows, plan.channels);
  plan.weight = in.array("weight", plan.taps, plan.channels);
  return plan;
}

void convolve(Arguments& in) {
  const int stateCount = in.integer("stateCount", 0, Arguments::kLargestSize);
  const Convolution plan = readPlan(in, stateCount);
  const float* bias = in.optionalArray("bias", plan.channels);
  const Gating gating = readGating(in);
  const float* dy = in.optionalArray("dy", plan.rows, plan.channels);
  float* states = in.optionalArray("states", stateCount, (plan.taps - 1) * plan.channels);
  in.kernels().convolve(plan, bias, gating, dy, stateCount ? states : nullptr, in.array("y", plan.rows, plan.channels));
}

void convolveBackward(Arguments& in) {
  const Convolution plan = readPlan(in, 0);
  const float* dy = in.array("dy", plan.rows, plan.channels);
  const Columns dx = readRange(in, "dx", plan.rows, plan.channels);
  in.kernels().convolveBackward(plan, dy, dx, in.optionalArray("dWeight", plan.taps, plan.channels));
}

void multiplyGated(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const Columns value = readRange(in, "value", rows, width), gate = readRange(in, "gate", rows, width);
  const Gating gating = readGating(in);
  in.kernels().multiplyGated(rows, width, value, gate, gating, in.array("y", rows, width));
}

void multiplyGatedBackward(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width");
  const Columns value = readRange(in, "value", rows, width), gate = readRange(in, "gate", rows, width);
  const Gating gating = readGating(in);
  const float* dy = in.array("dy", rows, width);
  const Columns dValue = readRange(in, "dValue", rows, width), dGate = readRange(in, "dGate", rows, width);
  in.kernels().multiplyGatedBackward(rows, width, value, gate, gating, dy, dValue, dGate);
}

}  // namespace

Span<const ForestSpan> readSpans(Arguments& in, int rows, int stateCount) {
  constexpr size_t kFields = sizeof(ForestSpan) / sizeof(int32_t);
  const Span<int32_t> fields = in.span<int32_t>("spans");
  Arguments::check(fields.length % kFields == 0, "spans must hold whole spans");
  const Span<const ForestSpan> spans = {reinterpret_cast<const ForestSpan*>(fields.data), fields.length / kFields};
  int covered = 0;
  for (size_t index = 0; index < spans.length; index++) {
    const auto [first, count, position, parent, from, to] = spans.data[index];
    Arguments::check(first == covered && count > 0 && count <= rows - covered, "spans must cover the rows in order");
    Arguments::check(parent >= -1 && parent < int(index), "a span must follow its parent");
    Arguments::check(position >= 0 && position < Arguments::kLargestSize, "a span's position is out of range");
    if (stateCount == 0)
      Arguments::check(parent >= 0 || position == 0, "without states, every token must be new");
    else
      Arguments::check(from >= -1 && from < stateCount && to >= 0 && to < stateCount, "a state is out of range");
    covered += count;
  }
  Arguments::check(covered == rows, "spans must cover the rows in order");
  return spans;
}

void exportRecurrent(Exporter& exporter) {
  exporter.add("convolve", convolve);
  exporter.add("convolveBackward", convolveBackward);
  exporter.add("multiplyGated", multiplyGated);
  exporter.add("multiplyGatedBackward", multiplyGatedBackward);
}

}  // namespace rlr
