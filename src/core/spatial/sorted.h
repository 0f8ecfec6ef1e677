// Looking things up in sorted arrays, on either backend.
#pragma once

#include "base/portable.h"

namespace zf::spatial {

// How many of the ascending values are less than `bound`.
template <class T>
ZF_HD size_t count_below(const T* values, size_t count, uint64_t bound) {
  size_t least = 0;
  while (least < count) {
    const size_t middle = (least + count) / 2;
    if (values[middle] < bound) {
      least = middle + 1;
    } else {
      count = middle;
    }
  }
  return least;
}

// Writes where each key from 0 to `last` starts among the ascending keys, none of which is above `last`.
template <class Backend>
void find_key_starts(Backend& backend, const uint32_t* keys, size_t count, uint32_t last, uint32_t* starts) {
  backend.for_each(count + 1, [=] ZF_LAMBDA(size_t place) {
    const uint32_t own = place < count ? keys[place] : last;
    for (uint32_t begun = place > 0 ? keys[place - 1] + 1 : 0; begun <= own; ++begun) {
      starts[begun] = static_cast<uint32_t>(place);
    }
  });
}

}  // namespace zf::spatial
