#include "arguments.h"

namespace rlr {
namespace {

constexpr int kMostHeads = 1024;

size_t qkvWidth(const DeltaRule& rule) { return 2 * rule.keyHeads * rule.keySize + rule.valueHeads * rule.valueSize; }

DeltaRule readRule(Arguments& in) {
  DeltaRule rule{};
  rule.tokens = in.size("tokens");
  rule.keyHeads = in.integer("keyHeads", 1, kMostHeads);
  rule.valueHeads = in.integer("valueHeads", 1, kMostHeads);
  Arguments::check(rule.valueHeads % rule.keyHeads == 0, "valueHeads must be a multiple of keyHeads");
  rule.keySize = in.integer("keySize", 1, kDeltaHead);
  rule.valueSize = in.integer("valueSize", 1, kDeltaHead);
  rule.qkv = in.array("qkv", rule.tokens, qkvWidth(rule));
  rule.gates = in.array("gates", rule.tokens, 2 * rule.valueHeads);
  rule.decay = in.array("decay", 2 * rule.valueHeads);
  rule.errors = in.optionalArray("errors", rule.tokens, rule.valueHeads * rule.valueSize);
  rule.partials = in.optionalArray("partials", rule.tokens, rule.valueHeads * kDeltaPartials);
  return rule;
}

void deltaScan(Arguments& in) {
  const DeltaRule rule = readRule(in);
  const int listed = in.integer("listedSpans", 1, Arguments::kLargestSize / (kMostHeads * 8));
  DeltaScan scan{};
  scan.pass = DeltaPass(in.integer("pass", kDeltaOutputs, kDeltaQueries));
  scan.firstSpan = in.integer("firstSpan", 0, listed - 1);
  scan.spanCount = in.integer("spanCount", 1, listed - scan.firstSpan);
  scan.firstHead = in.integer("firstHead", 0, rule.valueHeads - 1);
  scan.headCount = in.integer("headCount", 1, rule.valueHeads - scan.firstHead);
  scan.spans = reinterpret_cast<const ForestSpan*>(in.array<int32_t>("spans", listed, sizeof(ForestSpan) / 4));
  scan.links = reinterpret_cast<const DeltaLinks*>(in.array<int32_t>("links", listed, sizeof(DeltaLinks) / 4));
  const auto states = in.span<float>("states");
  scan.states = states.data;
  scan.y = in.array("y", rule.tokens, rule.valueHeads * rule.valueSize);

  const bool backward = scan.pass != kDeltaOutputs;
  Arguments::check(!backward || (rule.errors && rule.partials), "the backward passes need errors and partials");
  const int64_t slots = states.length / (size_t(scan.headCount) * kDeltaHead * kDeltaHead);
  for (int place = 0; place < listed; place++) {
    const ForestSpan& span = scan.spans[place];
    const DeltaLinks& links = scan.links[place];
    Arguments::check(span.first >= 0 && span.count > 0 && span.count <= rule.tokens - span.first,
                     "a span's rows are out of range");
    const int64_t last = int64_t(links.checkpoint) + (span.count - 1) / kCheckpointTokens;
    Arguments::check(span.from < slots && span.to < slots && (!backward || (links.checkpoint >= 0 && last < slots)),
                     "a span's states are out of range");
    Arguments::check(links.firstChild < listed && links.nextSibling < place, "a span's links are out of range");
  }
  in.kernels().deltaScan(rule, scan);
}

void deltaGradients(Arguments& in) {
  const DeltaRule rule = readRule(in);
  Arguments::check(rule.errors && rule.partials, "the gradients need errors and partials");
  float* dQkv = in.array("dQkv", rule.tokens, qkvWidth(rule));
  float* dGates = in.array("dGates", rule.tokens, 2 * rule.valueHeads);
  in.kernels().deltaGradients(rule, dQkv, dGates, in.array("dDecay", rule.tokens, 2 * rule.valueHeads));
}

}  // namespace

void exportDeltaRule(Exporter& exporter) {
  exporter.add("deltaScan", deltaScan);
  exporter.add("deltaGradients", deltaGradients);
}

}  // namespace rlr
