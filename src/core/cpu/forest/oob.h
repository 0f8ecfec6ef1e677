// Out-of-bag votes, added up as the threads finish their trees.
#pragma once

#include <mutex>
#include <vector>

#include "cpu/forest/tree.h"
#include "forest/grow/harvest.h"

namespace zf::cpu {

class OutOfBag {
 public:
  // Clears the votes and counts in `sums`.
  OutOfBag(Context& context, const forest::Training& training, const forest::FitSums& sums);

  // Safe on several threads at once.
  void add(const GrownTree& grown, const forest::RankSplit* splits, const forest::Tree& tree, int32_t* trace);

 private:
  Context& context_;
  const forest::Training& training_;
  forest::FitSums sums_;
  std::vector<std::mutex> block_locks_;
};

}  // namespace zf::cpu
