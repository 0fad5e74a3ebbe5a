#pragma once

// One branch's new tokens. src/device/recurrent.ts describes the fields.
struct Span {
  int first, count, position, parent, from, to;
};
