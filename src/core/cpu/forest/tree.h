// Growing one tree on one thread.
#pragma once

#include <vector>

#include "cpu/forest/search.h"
#include "forest/grow/bag.h"

namespace zf::cpu {

struct PlacedSplit {
  forest::GrownSplit split;
  uint32_t middle;  // the first entry of its right child
};

struct GrownTree {
  std::vector<uint8_t> counts;         // its bag
  std::vector<forest::Entry> entries;  // the leaves' rows, from left to right
  std::vector<uint32_t> orders;
  std::vector<PlacedSplit> splits;  // in preorder
};

class TreeGrower {
 public:
  TreeGrower(Context& context, const forest::Training& training, const forest::Bags& bags,
             const std::vector<uint32_t>& factors);

  // The result lasts until the next call.
  const GrownTree& grow(uint32_t tree);

 private:
  struct Node {
    uint32_t begin;
    uint32_t end;
    uint32_t depth;
    uint32_t left_turns;
    uint64_t path;
  };

  // A node whose rows are parted.
  struct Parted {
    Node node;
    PlacedSplit placed;

    Node child(bool left) const;
  };

  void draw_bag();
  // Finds the node's best cut and parts its rows. False if it is a leaf.
  bool split(const Node& node, Parted& parted);
  PlacedSplit part(const Node& node, const BestCut& best);
  void grow_depth_first(const Node& root);
  void grow_best_first(const Node& root);

  Context& context_;
  const forest::Training& training_;
  const forest::Bags& bags_;
  const std::vector<uint32_t>& factors_;
  uint32_t number_ = 0;
  GrownTree tree_;
  NodeSurvey survey_;
  ExactSearch exact_;
  BinnedSearch binned_;
  bool parts_in_lanes_;
  std::vector<forest::Entry> right_;
};

// Fills tree.orders from its entries.
void order_levels(const forest::Training& training, const std::vector<uint32_t>& factors, uint32_t number,
                  GrownTree& tree);

}  // namespace zf::cpu
