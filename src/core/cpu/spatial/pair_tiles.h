// The CPU's vector kernel for the sieve of spatial/queries/pair_sieve.h, which takes the pairs of two leaves.
#pragma once

#include "spatial/queries/pair_search.h"

namespace zf::cpu {

// In more axes than three, the kernels of tiles.h measure every pair in double.
using Vantage = spatial::Vantage<3>;

// A leaf as the queries see it. What lies past its end is not used.
struct RoughLeaf {
  alignas(32) float at[3][spatial::kLeafSize];
  const int64_t* digits;
  const uint8_t* bands;
  uint32_t lanes;
  bool has_one_band;
};

// One thread's accounts. Where they are few it has several copies, since a sum would wait for the last term added.
struct Accounts {
  static constexpr uint32_t kCopies = 4;

  uint64_t* pairs;
  spatial::ProductSum* sums;
  uint32_t stride;  // From one copy to the next, or 0 if there is only one.
};

// Pairs of two leaves, each as 32 times the query's lane plus the point's.
using LanePairs = uint32_t[spatial::kLeafSize * spatial::kLeafSize + 8];

struct PairKernels {
  void (*lay_out)(const spatial::PairSearch& search, const Vantage& vantage, const spatial::TreeView& tree,
                  const spatial::Node& range, spatial::SplitWeights weights, RoughLeaf& leaf);
  // Counts the pairs of the queries in `asking`, but for those in doubt, whose number it returns. If the two leaves
  // are one object, a query pairs only with the points after it.
  uint32_t (*sieve)(const spatial::PairSearch& search, const Vantage& vantage, const RoughLeaf& queries,
                    uint32_t asking, const RoughLeaf& points, const Accounts& accounts, uint32_t* doubts);
};

const PairKernels& pair_kernels();

}  // namespace zf::cpu
