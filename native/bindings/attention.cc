#include <algorithm>

#include "arguments.h"

namespace rlr {
namespace {

constexpr int kMostHeads = 1024, kLargestHead = 4096, kMostPages = 1 << 26;
constexpr size_t kSegmentFields = sizeof(Segment) / sizeof(int32_t);

void checkSegment(const Segment& segment, const Attention& plan, int64_t listedTokens) {
  const int64_t end = int64_t(segment.start) + segment.length;
  Arguments::check(segment.length > 0 && segment.start >= 0 && end <= listedTokens,
                   "a segment's pages are outside the page table");
  Arguments::check(segment.position >= 0 && segment.position < plan.longestPath, "a segment starts past every query");
  Arguments::check(segment.queryBegin >= 0 && segment.queryBegin < segment.queryEnd && segment.queryEnd <= plan.tokens,
                   "a segment's queries are out of range");
}

Attention readPlan(Arguments& in) {
  Attention plan{};
  plan.tokens = in.integer("tokens", 1, Arguments::kLargestSize / kMostHeads);
  plan.heads = in.integer("heads", 1, kMostHeads);
  plan.kvHeads = in.integer("kvHeads", 1, plan.heads);
  plan.headSize = in.integer("headSize", 2, kLargestHead);
  plan.rotarySize = in.integer("rotarySize", 0, plan.headSize);
  plan.window = in.integer("window", 0, Arguments::kLargestSize);
  plan.scale = in.number("scale");
  plan.growthRate = in.number("growthRate");
  plan.growthInterval = in.size("growthInterval");
  Arguments::check(plan.heads % plan.kvHeads == 0, "heads must be a multiple of kvHeads");
  Arguments::check(plan.headSize % 2 == 0, "headSize must be even");
  Arguments::check(plan.rotarySize % 2 == 0, "rotarySize must be even");
  plan.pageCount = in.integer("pageCount", 1, kMostPages);
  plan.segmentCount = in.size("segmentCount");
  const int pageTableLength = in.integer("pageTableLength", 1, kMostPages);
  const int64_t listedTokens = int64_t(pageTableLength) * kPageTokens;

  const auto rotary = in.span<float>("rotary");
  plan.rotary = rotary.data;
  // Every token on a path is in the page table.
  int64_t knownPositions = std::min<int64_t>(listedTokens, Arguments::kLargestSize);
  if (plan.rotarySize > 0) knownPositions = std::min<int64_t>(knownPositions, rotary.length / plan.rotarySize);
  plan.positions = in.indices("positions", plan.tokens, knownPositions);
  plan.longestPath = *std::max_element(plan.positions, plan.positions + plan.tokens) + 1;
  plan.slots = in.indices("slots", plan.tokens, int64_t(plan.pageCount) * kPageTokens);
  plan.pageTable = in.indices("pageTable", pageTableLength, plan.pageCount);
  plan.segments = reinterpret_cast<const Segment*>(in.array<int32_t>("segments", plan.segmentCount, kSegmentFields));
  for (int index = 0; index < plan.segmentCount; index++) checkSegment(plan.segments[index], plan, listedTokens);
  return plan;
}

size_t qkvWidth(const Attention& plan) { return size_t(plan.heads + 2 * plan.kvHeads) * plan.headSize; }

double pageSize(Arguments& in) {
  const int kvHeads = in.integer("kvHeads", 1, kMostHeads);
  return pageFloats(kvHeads, in.integer("headSize", 2, kLargestHead));
}

void attention(Arguments& in) {
  const Attention plan = readPlan(in);
  const float* qkv = in.array("qkv", plan.tokens, qkvWidth(plan));
  float* pages = in.array("pages", plan.pageCount, pageFloats(plan.kvHeads, plan.headSize));
  in.kernels().attention(plan, qkv, pages, in.array("y", plan.tokens, plan.heads * plan.headSize));
}

void attentionBackward(Arguments& in) {
  const Attention plan = readPlan(in);
  int covered = 0;
  for (int index = 0; index < plan.segmentCount; index++) {
    const Segment& segment = plan.segments[index];
    Arguments::check(segment.queryBegin == covered && segment.length <= segment.queryEnd - covered,
                     "the backward pass needs every token of the forest");
    covered += segment.length;
  }
  Arguments::check(covered == plan.tokens, "the backward pass needs every token of the forest");
  const float* qkv = in.array("qkv", plan.tokens, qkvWidth(plan));
  const float* dy = in.array("dy", plan.tokens, plan.heads * plan.headSize);
  in.kernels().attentionBackward(plan, qkv, dy, in.array("dQkv", plan.tokens, qkvWidth(plan)));
}

}  // namespace

void exportAttention(Exporter& exporter) {
  exporter.add("pageFloats", pageSize);
  exporter.add("attention", attention);
  exporter.add("attentionBackward", attentionBackward);
}

}  // namespace rlr
