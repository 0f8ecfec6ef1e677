// The trial of node sizes behind `min_node_size = "auto"`.
//
// A node's split depends only on its rows and its path, so a tree with a larger `min_node_size` is the full tree cut
// short. A trial therefore grows each tree in full, once, and sends each out-of-bag row down it once. The leaf that the
// row reaches lies within one leaf of each shorter tree, and those cast the row's votes for their sizes.
#pragma once

#include <array>
#include <functional>

#include "forest/grow/harvest.h"

namespace zf::forest {

inline constexpr uint32_t kSizes = 8;
using SizeLosses = std::array<double, kSizes>;

ZF_HD uint32_t trial_size(uint32_t index) {
  constexpr uint32_t kTried[kSizes] = {1, 2, 5, 10, 20, 50, 100, 200};
  return kTried[index];
}

// What a backend's trial returns if it could keep its trees, and otherwise empty. It cuts them short at a size, and
// delivers them as growth would. It is false if it lacks the memory, and the harvest is then of no use.
using Finisher = std::function<bool(uint32_t size_index, Harvest& harvest, const FitSums& sums)>;

// The outcome of a trial: the Brier score or squared error of each size, and the first size with the least.
struct SizeChoice {
  SizeLosses losses;
  uint32_t best;
};

// `votes` has those of each size in turn. Throws InputError if no row was out of bag.
SizeChoice choose_size(Context& context, const Plan& plan, const Response& response, Span<const double> votes,
                       Span<const int32_t> voters);

}  // namespace zf::forest
