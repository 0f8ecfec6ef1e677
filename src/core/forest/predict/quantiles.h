// Quantile regression forests (Meinshausen 2006).
//
// Every training row is listed in the leaf that it reaches in each tree, by its position among the
// sorted responses. A tree spreads one unit of mass over the rows in the leaf that a new row
// reaches. The quantile is the first position where the mass of all trees reaches the probability,
// and is found by bisection, so that large leaves cost little more than small ones.
#pragma once

#include <cmath>

#include "base/host_array.h"
#include "forest/model/members.h"

namespace zf::forest {

inline constexpr uint32_t kNoPosition = UINT32_MAX;

// The rows of one leaf.
struct LeafSample {
  static constexpr double kWholeMass = 0x1p40;

  const uint32_t* positions = nullptr;  // ascending
  const uint32_t* running = nullptr;    // running shares of the leaf's weight, or null for equal weights
  uint32_t size = 0;
  uint32_t skipped = kNoPosition;  // the index of a row that is left out
  double scale = 0;

  // How many rows lie at or before `position`, given that the answer is from `least` to `most`.
  ZF_HD uint32_t count_to(uint32_t position, uint32_t least, uint32_t most) const {
    while (least < most) {
      const uint32_t middle = least + (most - least) / 2;
      const bool within = positions[middle] <= position;
      least = within ? middle + 1 : least;
      most = within ? most : middle;
    }
    return least;
  }

  ZF_HD uint32_t running_weight(uint32_t count) const {
    return running == nullptr || count == 0 ? count : running[count - 1];
  }

  ZF_HD uint32_t weight(uint32_t count) const {
    return running_weight(count) - (count > skipped ? running_weight(skipped + 1) - running_weight(skipped) : 0);
  }

  // The mass of the first `count` rows: an integer, so that it may be summed in any order.
  ZF_HD uint64_t mass(uint32_t count) const { return static_cast<uint64_t>(weight(count) * scale); }
};

// The lists of all leaves, in host or device memory.
struct LeafLists {
  const TreeLists* trees;
  const uint32_t* ends;  // for each leaf, where its members end within its tree's
  const uint32_t* members;
  const uint32_t* running;

  // Leaves out the row at position `own`. The sample is empty if the lists are damaged.
  ZF_HD LeafSample sample(uint32_t tree, uint32_t leaf, uint32_t own = kNoPosition) const {
    const TreeLists lists = trees[tree];
    const uint32_t begin = leaf == 0 ? 0 : ends[lists.first_leaf + leaf - 1];
    const uint32_t end = ends[lists.first_leaf + leaf];
    if (begin >= end || end > lists.members) return {};
    const size_t first = lists.first_member + begin;
    LeafSample found{members + first, running == nullptr ? nullptr : running + first, end - begin};
    if (own != kNoPosition) found.skipped = found.count_to(own, 0, found.size) - 1;
    const uint32_t weight = found.weight(found.size);
    found.scale = weight == 0 ? 0 : LeafSample::kWholeMass / weight;
    return found;
  }
};

// The mass that a quantile must reach. Each tree's mass was rounded down, by less than two units.
ZF_HD uint64_t target_mass(double probability, uint64_t total, uint32_t trees) {
  const auto exact = static_cast<uint64_t>(probability * static_cast<double>(total));
  const uint64_t slack = uint64_t{2} * trees;
  return exact > slack ? exact - slack : 1;
}

// The lists as the caller stores them.
struct StoredLists {
  Span<const double> responses;  // ascending
  Span<const double> weights;    // by position, or empty
  Span<const uint32_t> ends;
  Span<const uint32_t> members;
};

// What prediction needs beside the stored lists: where each tree's lie, and with weights LeafSample::running for each
// member.
struct QuantileIndex {
  std::vector<TreeLists> trees;
  HostArray<uint32_t> running;

  size_t bytes() const { return running.bytes(); }
  LeafLists lists(const StoredLists& given) const {
    return {trees.data(), given.ends.data(), given.members.data(), running.size() == 0 ? nullptr : running.data()};
  }
};

// What a backend is asked for.
struct QuantileQuery {
  StoredLists given;
  Span<const double> probabilities;
  double* quantiles;  // rows x probabilities, column-major
};

// Throws if the lists do not fit the forest.
std::shared_ptr<QuantileIndex> open_leaf_lists(Context& context, const StoredForest& stored, const StoredLists& given);

}  // namespace zf::forest
