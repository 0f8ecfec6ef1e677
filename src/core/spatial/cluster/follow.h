// Follows chains of pointers to their ends, on either backend, in a number of rounds that grows with the logarithm of
// the longest chain.
#pragma once

#include "base/atomic.h"

namespace zf::spatial {

// Each link's low 32 bits name the next item, and an end names itself. Afterwards each names its end. The high bits of
// a 64-bit link hold a length, which is 0 at an end, and become the sum of those on the way.
//
// A link is only ever swapped for one that leads further along the same chain, so the threads may race.
template <class Backend, class Link>
void follow_to_ends(Backend& backend, Link* links, size_t count) {
  constexpr int kHopsPerRound = 8;
  for (bool is_done = false; !is_done;) {
    const auto flag_array = backend.template filled<uint32_t>(1, 0xFF);
    uint32_t* all_arrived = flag_array.data();
    backend.for_each(count, [=] ZF_LAMBDA(size_t turn) {
      // Most chains lead to later items. Taking those first leaves the earlier ones a short way.
      Link* own = links + (count - 1 - turn);
      Link link = atomic_read(own);
      for (int hop = 0; hop < kHopsPerRound; ++hop) {
        const auto next = static_cast<uint32_t>(link);
        const Link onward = atomic_read(links + next);
        if (static_cast<uint32_t>(onward) == next) return;
        link = link - next + onward;
        atomic_write(own, link);
      }
      atomic_lower(all_arrived, 0U);
    });
    is_done = backend.to_host(all_arrived, 1)[0] != 0;
  }
}

}  // namespace zf::spatial
