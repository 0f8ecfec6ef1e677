// Out-of-bag votes, added up as the threads finish their trees.
#pragma once

#include <mutex>
#include <vector>

#include "cpu/forest/tree.h"
#include "forest/grow/harvest.h"

namespace zf::cpu {

// A stored tree, and in a trial of sizes its shorter versions too. Each has its own set of votes.
struct Versions {
  Span<const forest::Tree> trees;
  const uint32_t* leaves;  // for each leaf of the first, the leaf of each version that holds it; null for one version
};

class OutOfBag {
 public:
  // Clears the votes and counts in `sums`.
  OutOfBag(Context& context, const forest::Training& training, const forest::FitSums& sums);

  // Safe on several threads at once. `trace` may be null.
  void add(const GrownTree& grown, const forest::RankSplit* splits, const Versions& versions, int32_t* trace);

 private:
  Context& context_;
  const forest::Training& training_;
  forest::FitSums sums_;
  std::vector<std::mutex> block_locks_;
};

}  // namespace zf::cpu
