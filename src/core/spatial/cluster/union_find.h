// A lock-free union-find forest.
//
// A union puts the later root under the earlier, so no two unions make a cycle. A root changes only by
// compare-and-swap, so no union is lost. Any other write swaps a parent for an ancestor, which stays an ancestor
// whatever else happens, so such writes may race, and a stale read only takes a longer way.
#pragma once

#include "base/atomic.h"

namespace zf::spatial {

ZF_HD uint32_t find_root(uint32_t* parents, uint32_t item) {
  uint32_t parent = atomic_read(&parents[item]);
  while (parent != item) {
    const uint32_t grandparent = atomic_read(&parents[parent]);
    if (grandparent != parent) atomic_write(&parents[item], grandparent);
    item = parent;
    parent = grandparent;
  }
  return item;
}

// Keeps the root that comes first in a total order. Returns the other root, or ~0 if the sets were one already.
template <class Before>
ZF_HD uint32_t unite_by(uint32_t* parents, uint32_t a, uint32_t b, Before before) {
  while (true) {
    a = find_root(parents, a);
    b = find_root(parents, b);
    if (a == b) return ~0U;
    const bool keeps_a = before(a, b);
    const uint32_t child = keeps_a ? b : a;
    if (atomic_replace(&parents[child], child, keeps_a ? a : b) == child) return child;
  }
}

// True if this call joined two sets.
ZF_HD bool unite(uint32_t* parents, uint32_t a, uint32_t b) {
  return unite_by(parents, a, b, [](uint32_t one, uint32_t other) { return one < other; }) != ~0U;
}

}  // namespace zf::spatial
