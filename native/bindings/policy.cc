#include "../policy.h"
#include "arguments.h"

namespace rlr {
namespace {

int readCount(Arguments& in, const char* name) { return in.integer(name, 0, Arguments::kLargestSize); }
float readFloat(Arguments& in, const char* name) { return in.number(name); }
int sizeOf(Ragged ragged) { return ragged.offsets[ragged.count]; }

Ragged readRagged(Arguments& in, const char* name) {
  const int count = readCount(in, name);
  const Ragged ragged{count, in.offsets("offsets", count)};
  Arguments::check(sizeOf(ragged) <= Arguments::kLargestSize, "offsets end too high");
  return ragged;
}

void bindGroupAdvantages(Arguments& in) {
  const Ragged groups = readRagged(in, "groups");
  const double* rewards = in.array<double>("rewards", sizeOf(groups));
  const double* lengths = in.array<double>("lengths", sizeOf(groups));
  const auto baseline = static_cast<Baseline>(in.integer("baseline", 0, 2));
  const auto spread = static_cast<Spread>(in.integer("spread", 0, 2));
  const double epsilon = in.number("epsilon");
  groupAdvantages(groups, rewards, lengths, baseline, spread, epsilon, in.array<double>("advantages", sizeOf(groups)));
}

void bindDiscountedAdvantages(Arguments& in) {
  const Ragged sequences = readRagged(in, "sequences");
  const int count = sizeOf(sequences);
  const float* rewards = in.array("rewards", count);
  const float* values = in.optionalArray("values", count);
  const float* mask = in.optionalArray("mask", count);
  const float* baselines = in.optionalArray("baselines", sequences.count);
  const double gamma = in.number("gamma"), lambda = in.number("lambda");
  discountedAdvantages(sequences, rewards, values, mask, baselines, gamma, lambda, in.array("advantages", count));
}

void bindWhiten(Arguments& in) {
  const int count = readCount(in, "count");
  float* x = in.array("x", count);
  const float* mask = in.optionalArray("mask", count);
  const int correction = in.integer("correction", 0, 1);
  const double epsilon = in.number("epsilon"), floor = in.number("floor");
  whiten(count, x, mask, correction, epsilon, floor);
}

LossTokens readTokens(Arguments& in, int count) {
  return {count, in.array("outputs", count), in.array("anchors", count), in.array("weights", count),
          in.array("gradients", count)};
}
LossTokens readTokens(Arguments& in) { return readTokens(in, readCount(in, "count")); }

ClipRange readClipRange(Arguments& in, int count) {
  return {readFloat(in, "low"), readFloat(in, "high"), readFloat(in, "dual"), readFloat(in, "logLimit"),
          in.optionalArray("slack", count)};
}

Napi::Value toObject(Arguments& in, Sum loss) {
  Napi::Object result = Napi::Object::New(in.env());
  result.Set("value", loss.value);
  result.Set("clippedTokens", loss.tokens);
  return result;
}

Napi::Value bindClippedLoss(Arguments& in) {
  const LossTokens tokens = readTokens(in);
  const float* advantages = in.array("advantages", tokens.count);
  return toObject(in, clippedLoss(tokens, advantages, readClipRange(in, tokens.count)));
}

Napi::Value bindSequenceClippedLoss(Arguments& in) {
  const Ragged sequences = readRagged(in, "sequences");
  const LossTokens tokens = readTokens(in, sizeOf(sequences));
  const float* advantages = in.array("advantages", tokens.count);
  return toObject(in, sequenceClippedLoss(sequences, tokens, advantages, readClipRange(in, tokens.count)));
}

Napi::Value bindGeometricLoss(Arguments& in) {
  const Ragged sequences = readRagged(in, "sequences");
  const LossTokens tokens = readTokens(in, sizeOf(sequences));
  const float* advantages = in.array("advantages", tokens.count);
  const float low = in.number("low"), high = in.number("high");
  return toObject(in, geometricLoss(sequences, tokens, advantages, low, high));
}

Napi::Value bindClippedWeightLoss(Arguments& in) {
  const LossTokens tokens = readTokens(in);
  const float* advantages = in.array("advantages", tokens.count);
  const float least = in.number("least"), most = in.number("most");
  return toObject(in, clippedWeightLoss(tokens, advantages, least, most));
}

Napi::Value bindSoftClippedLoss(Arguments& in) {
  const LossTokens tokens = readTokens(in);
  const float* advantages = in.array("advantages", tokens.count);
  const float positive = in.number("positive"), negative = in.number("negative");
  return toObject(in, softClippedLoss(tokens, advantages, positive, negative));
}

Napi::Value bindValueLoss(Arguments& in) {
  const LossTokens tokens = readTokens(in);
  const float* targets = in.array("targets", tokens.count);
  return toObject(in, valueLoss(tokens, targets, in.number("clip")));
}

Napi::Value bindKlLoss(Arguments& in) {
  const LossTokens tokens = readTokens(in);
  return toObject(in, klLoss(tokens, in.integer("estimator", 1, 3)));
}

void bindKlEstimates(Arguments& in) {
  const int count = readCount(in, "count");
  const float* logProbs = in.array("logProbs", count);
  const float* anchors = in.array("anchors", count);
  const int estimator = in.integer("estimator", 1, 3);
  klEstimates(count, logProbs, anchors, estimator, in.array("estimates", count));
}

}  // namespace

void exportPolicy(Exporter& exporter) {
  exporter.add("groupAdvantages", bindGroupAdvantages);
  exporter.add("discountedAdvantages", bindDiscountedAdvantages);
  exporter.add("whiten", bindWhiten);
  exporter.add("clippedLoss", bindClippedLoss);
  exporter.add("sequenceClippedLoss", bindSequenceClippedLoss);
  exporter.add("geometricLoss", bindGeometricLoss);
  exporter.add("clippedWeightLoss", bindClippedWeightLoss);
  exporter.add("softClippedLoss", bindSoftClippedLoss);
  exporter.add("valueLoss", bindValueLoss);
  exporter.add("klLoss", bindKlLoss);
  exporter.add("klEstimates", bindKlEstimates);
}

}  // namespace rlr
