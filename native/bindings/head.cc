#include <cmath>

#include "../pool.h"
#include "arguments.h"

namespace rlr {
namespace {

Softmax readSoftmax(Arguments& in) {
  const int rows = in.size("rows"), width = in.size("width"), vocabulary = in.integer("vocabulary", 1, width);
  const float inverseTemperature = 1 / in.number("temperature");
  Arguments::check(inverseTemperature > 0 && std::isfinite(inverseTemperature), "temperature must be positive");
  return {rows, width, vocabulary, inverseTemperature};
}

Targets readTargets(Arguments& in, const Softmax& softmax) {
  const int32_t* offsets = in.offsets("offsets", softmax.rows);
  return {offsets, in.indices("ids", offsets[softmax.rows], softmax.vocabulary)};
}

RowStatistics* readStatistics(Arguments& in, const Softmax& softmax) {
  return reinterpret_cast<RowStatistics*>(in.array("statistics", softmax.rows, sizeof(RowStatistics) / sizeof(float)));
}

void logProbs(Arguments& in) {
  const Softmax softmax = readSoftmax(in);
  const float* logits = in.array("logits", softmax.rows, softmax.width);
  const Targets targets = readTargets(in, softmax);
  float* results = in.array("logProbs", targets.offsets[softmax.rows]);
  in.kernels().logProbs(softmax, logits, targets, results, readStatistics(in, softmax));
}

void logProbsBackward(Arguments& in) {
  const Softmax softmax = readSoftmax(in);
  float* logits = in.array("logits", softmax.rows, softmax.width);
  const Targets targets = readTargets(in, softmax);
  const RowStatistics* statistics = readStatistics(in, softmax);
  const float* dLogProbs = in.array("dLogProbs", targets.offsets[softmax.rows]);
  in.kernels().logProbsBackward(softmax, logits, targets, statistics, dLogProbs, in.array("dEntropies", softmax.rows));
}

void sample(Arguments& in) {
  const Softmax softmax = readSoftmax(in);
  Truncation truncation{in.integer("topK", 0, Arguments::kLargestSize), in.number("topP"), 0};
  Arguments::check(truncation.topP > 0 && truncation.topP <= 1, "topP must be above 0 and at most 1");
  const float* logits = in.array("logits", softmax.rows, softmax.width);
  const double* uniforms = in.array<double>("uniforms", softmax.rows);
  int32_t* ids = in.array<int32_t>("ids", softmax.rows);
  float* results = in.array("logProbs", softmax.rows);
  RowStatistics* statistics = readStatistics(in, softmax);
  truncation.minP = in.number("minP");
  Arguments::check(truncation.minP >= 0 && truncation.minP <= 1, "minP must be from 0 to 1");
  in.kernels().sample(softmax, truncation, logits, uniforms, ids, results, statistics);
}

void topIdsOfRows(Arguments& in) {
  const Softmax softmax = readSoftmax(in);
  const int count = in.integer("count", 1, softmax.vocabulary);
  const float* logits = in.array("logits", softmax.rows, softmax.width);
  int32_t* ids = in.array<int32_t>("ids", softmax.rows, count);
  parallel(softmax.rows, [=](int row) {
    topIds(logits + size_t(row) * softmax.width, softmax.vocabulary, count, ids + size_t(row) * count);
  });
}

}  // namespace

void exportHead(Exporter& exporter) {
  exporter.add("logProbs", logProbs);
  exporter.add("logProbsBackward", logProbsBackward);
  exporter.add("sample", sample);
  exporter.add("topIds", topIdsOfRows);
}

}  // namespace rlr
