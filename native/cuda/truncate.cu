// Top-k, top-p and min-p with no sort: a radix search among the ids near the peak. A block takes a row. Probabilities
// are added as whole numbers, so that atomics give the same sums in any order.
#include "softmax.h"

constexpr int kSearchThreads = 512, kDigitBits = 6, kDigits = 1 << kDigitBits, kIdBits = 28;
constexpr float kWholeMass = 0x1p48f;

struct Amount {
  Unsigned64 mass;
  unsigned count;

  // Returns the count before. Shared memory has no atomic of 64 bits, so the mass goes in halves.
  DEVICE unsigned add(Unsigned64 more) {
    unsigned* halves = reinterpret_cast<unsigned*>(&mass);
    const unsigned low = more, high = (more >> 32) + (atomicAdd(halves, low) + low < low);
    if (high) atomicAdd(halves + 1, high);
    return atomicAdd(&count, 1u);
  }
};

struct Tallies {
  Amount found, digits[kDigits];
};

// The ids whose keys are at least `key`.
struct Cut {
  Unsigned64 key;
  Amount kept;
};

class Search {
 public:
  Distribution distribution;
  Amount all;

  // Widens a window below the peak until it holds `count` ids and `mass`, or is `widest` nats deep. `candidates` has
  // room for the vocabulary.
  DEVICE Search(const Logits& row, int* candidates, Amount wanted, float widest = infinity())
      : distribution(row.distribution()), row_(row), candidates_(candidates), tallies_(*sharedMemory<Tallies>()) {
    if (threadIdx.x == 0) tallies_.found = {};
    float ceiling = infinity();
    for (float nats = 1;; nats = nats < 4 ? 2 * nats : nats < 16 ? nats + 2 : infinity()) {
      const float floor = distribution.peak - nats / row.coldness;
      syncBlock();
      gather(floor, ceiling);
      syncBlock();
      all = tallies_.found;
      if (nats >= widest || (all.count >= wanted.count && all.mass >= wanted.mass)) return;
      ceiling = floor;
    }
  }

  // Larger for a larger logit, and of equal logits, for the lower id.
  DEVICE static Unsigned64 keyOf(int id, float logit) {
    const unsigned bits = __float_as_uint(logit + 0.0f);
    return Unsigned64(bits >> 31 ? ~bits : bits | 1u << 31) << kIdBits | idOf(id);
  }

  DEVICE static int idOf(Unsigned64 key) { return ~key & ((1 << kIdBits) - 1); }

  // Calls body(id, logit). A flat distribution has many, so several loads are under way at once.
  template <class Body>
  DEVICE void forCandidates(Body body) const {
    constexpr int kParts = 4;
    const int count = all.count;
    for (int first = threadIdx.x; first < count; first += kParts * kSearchThreads) {
      int ids[kParts];
      float logits[kParts];
      UNROLL for (int part = 0; part < kParts; part++) ids[part] =
          candidates_[min(first + part * kSearchThreads, count - 1)];
      UNROLL for (int part = 0; part < kParts; part++) logits[part] = row_.values[ids[part]];
      UNROLL for (int part = 0; part < kParts; part++) {
        if (first + part * kSearchThreads < count) body(ids[part], logits[part]);
      }
    }
  }

  // The fewest of the most probable ids whose count, or else mass, reaches `target`: at least 1, and at most that of
  // all.
  DEVICE Cut cut(bool byCount, Unsigned64 target) const {
    Cut result = {};
    for (int shift = 32 + kIdBits - kDigitBits; shift >= 0; shift -= kDigitBits) {
      syncBlock();
      if (threadIdx.x < kDigits) tallies_.digits[threadIdx.x] = {};
      syncBlock();
      forCandidates([&](int id, float logit) {
        const Unsigned64 key = keyOf(id, logit) >> shift;
        if (key >> kDigitBits != result.key) return;
        tallies_.digits[key % kDigits].add(massOf(logit));
      });
      syncBlock();
      for (int digit = kDigits - 1; digit >= 0; digit--) {
        const Amount own = tallies_.digits[digit], more = {result.kept.mass + own.mass, result.kept.count + own.count};
        const bool reaches = (byCount ? more.count : more.mass) >= target;
        if (!reaches || shift == 0) result.kept = more;
        if (!reaches) continue;
        result.key = result.key << kDigitBits | digit;
        break;
      }
    }
    return result;
  }

  // Of the ids within so many nats of the peak.
  DEVICE Unsigned64 massWithin(float nats) const {
    const float floor = distribution.peak - nats / row_.coldness;
    syncBlock();
    if (threadIdx.x == 0) tallies_.digits[0] = {};
    syncBlock();
    forCandidates([&](int, float logit) {
      if (logit >= floor) tallies_.digits[0].add(massOf(logit));
    });
    syncBlock();
    return tallies_.digits[0].mass;
  }

 private:
  DEVICE Unsigned64 massOf(float logit) const {
    return fmaxf(0.0f, fastExp(distribution.logProb(logit, row_.coldness))) * kWholeMass;
  }

  DEVICE void gather(float floor, float ceiling) {
    for (int stretch = warp(); stretch < row_.count; stretch += kSearchThreads / kWarp) {
      if (!(row_.stretches[stretch].peak >= floor)) continue;
      for (int id = stretch * kStretch + lane(); id < min(row_.vocabulary, (stretch + 1) * kStretch); id += kWarp) {
        if (!(row_.values[id] >= floor && row_.values[id] < ceiling)) continue;
        candidates_[tallies_.found.add(massOf(row_.values[id]))] = id;
      }
    }
  }

  const Logits& row_;
  int* candidates_;
  Tallies& tallies_;
};

DEVICE Unsigned64 within(Unsigned64 target, Unsigned64 most) { return target < 1 ? 1 : target < most ? target : most; }

// Top-p applies to what top-k left, and min-p comes last, as in transformers: it keeps the ids within `reach` nats of
// the peak. The draw walks the ids from the most probable down. A row whose uniform is below 0 is idle.
KERNEL(sampleTruncated, kSearchThreads, sizeof(Tallies))
(const float* logits, const Stretch* stretches, int pitch, int vocabulary, float coldness, int topK, double topP,
 float reach, int* candidates, const double* uniforms, Sample* samples) {
  awaitInputs();
  if (uniforms[blockIdx.x] < 0) return;
  const Logits row(logits, stretches, pitch, vocabulary, coldness, blockIdx.x);
  const Amount wanted = {topK > 0 ? 0 : Unsigned64(topP * kWholeMass), unsigned(topK)};
  const Search search(row, candidates + size_t(blockIdx.x) * vocabulary, wanted,
                      topK > 0 && topP < 1 ? infinity() : reach);
  int id = 0;
  // With no mass, no logit is a number. The caller sees that in the log-probability.
  if (Unsigned64 mass = search.all.mass) {
    if (topK > 0) mass = search.cut(true, within(topK, search.all.count)).kept.mass;
    if (topP < 1) mass = search.cut(false, within(topK > 0 ? topP * mass : wanted.mass, mass)).kept.mass;
    if (reach < infinity()) mass = within(search.massWithin(reach), mass);
    id = Search::idOf(search.cut(false, within(uniforms[blockIdx.x] * mass + 1, mass)).key);
  }
  const Distribution& distribution = search.distribution;
  if (threadIdx.x == 0)
    samples[blockIdx.x] = {id, distribution.logProb(row.values[id], coldness), distribution.entropy};
}

// ids[row][count], in falling order. `unsorted` is as large, and both begin as zeros.
KERNEL(topIds, kSearchThreads, sizeof(Tallies))
(const float* logits, const Stretch* stretches, int pitch, int vocabulary, float coldness, int count, int* candidates,
 int* unsorted, int* ids) {
  awaitInputs();
  const Logits row(logits, stretches, pitch, vocabulary, coldness, blockIdx.x);
  const Search search(row, candidates + size_t(blockIdx.x) * vocabulary, {0, unsigned(count)});
  if (search.all.count < unsigned(count)) return;
  const Unsigned64 least = search.cut(true, count).key;
  unsorted += size_t(blockIdx.x) * count;
  unsigned* filled = &sharedMemory<Tallies>()->found.count;
  if (threadIdx.x == 0) *filled = 0;
  syncBlock();
  search.forCandidates([&](int id, float logit) {
    if (Search::keyOf(id, logit) >= least) unsorted[atomicAdd(filled, 1u)] = id;
  });
  syncBlock();
  const auto keyAt = [&](int at) { return Search::keyOf(unsorted[at], row.values[unsorted[at]]); };
  for (int at = threadIdx.x; at < count; at += kSearchThreads) {
    int rank = 0;
    for (int other = 0; other < count; other++) rank += keyAt(other) > keyAt(at);
    ids[size_t(blockIdx.x) * count + rank] = unsorted[at];
  }
}
