// One tree of either layout, spelt out for people to read.
#pragma once

#include <utility>
#include <vector>

#include "forest/model/stored.h"

namespace zf::forest {

// Numbers are those of node_number(), and 0 in a leaf.
struct NodeRow {
  uint32_t parent = 0;
  uint32_t depth = 0;
  uint32_t left = 0;
  uint32_t right = 0;
  uint32_t missing = 0;
  uint32_t column = 0;  // from 1
  double threshold = kMissing;
  // Of a factor's levels that can reach the node, the codes that go each way.
  std::vector<int32_t> left_levels;
  std::vector<int32_t> right_levels;
  uint32_t draws = 0;            // 0 if the tree does not have them
  double prediction = kMissing;  // of a leaf that has just one
  // Of any other leaf, and of one with shares: each output from 0 that it holds, with its share or value.
  std::vector<std::pair<uint32_t, double>> outputs;
};

// `levels` has each column's number of levels, or 0. Throws if the tree is damaged.
// Splits at `max_depth` list no levels, and the rows of the nodes below them stay blank.
std::vector<NodeRow> node_table(const StoredForest& stored, uint32_t tree, Span<const int32_t> levels,
                                uint32_t max_depth = UINT32_MAX);

}  // namespace zf::forest
