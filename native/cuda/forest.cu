// Where each token's ancestors are stored, and moving a batch of replies on by a token.
#include "softmax.h"
#include "spans.h"

constexpr int kPageTokens = 16;

// ForestLayout's segment, and the index of its parent or -1.
struct Segment {
  int start, length, position, firstRow, parent;
};

// paths[first + position] is the slot of the token at that position, on the way to the end of a segment.
struct Trace {
  int segment, first;
};

// A block takes a trace. Without a page table, a token's slot is its row.
KERNEL(tracePaths, kPackThreads, 0)(const Trace* traces, const Segment* segments, const int* pageTable, int* paths) {
  awaitInputs();
  const Trace trace = traces[blockIdx.x];
  for (int index = trace.segment; index >= 0; index = segments[index].parent) {
    const Segment segment = segments[index];
    for (int token = threadIdx.x; token < segment.length; token += kPackThreads) {
      const int at = segment.start + token;
      paths[trace.first + segment.position + token] =
          pageTable ? pageTable[at / kPageTokens] * kPageTokens + at % kPageTokens : segment.firstRow + token;
    }
  }
}

// Records each reply's sample in history[step][capacity], and makes it the reply's next token. A reply that has taken
// its count of steps gets the slot -1 and an empty span, and attention and recurrent blocks then pass it by.
KERNEL(advance, kPackThreads, 0)
(const Sample* samples, Sample* history, const int* counts, int* steps, int* ids, int* positions, int* slots,
 Span* spans, const int* paths, int pathStride, double* uniforms, int capacity, int rows) {
  awaitInputs();
  const int row = blockIdx.x * kPackThreads + threadIdx.x;
  if (row >= rows || slots[row] < 0) return;
  const int step = steps[row]++;
  history[step * capacity + row] = samples[row];
  if (step + 1 == counts[row]) {
    uniforms[row] = slots[row] = -1;
    spans[row].count = 0;
    return;
  }
  spans[row].position++;
  spans[row].from = spans[row].to;
  ids[row] = samples[row].id;
  slots[row] = paths[size_t(row) * pathStride + ++positions[row]];
  uniforms[row] = uniforms[(step + 1) * capacity + row];
}
