// The optional part of a stored forest that lists the training rows in each leaf, its members.
//
// It is two arrays beside the trees. `members` has the lists end to end, tree by tree and from left to right. For each
// leaf, `ends` says where its list ends within its tree's. A member is a row's position in an order that the caller
// chooses, such as that of the responses, and each list ascends.
#pragma once

#include "base/context.h"
#include "forest/model/stored.h"

namespace zf::forest {

inline constexpr const char* kDamagedLists = "the lists of rows that quantiles need do not fit its trees";

// The part of the lists that belongs to one tree.
struct TreeLists {
  size_t first_leaf;
  size_t first_member;
  uint32_t members;
};

// Throws unless the lists have exactly the forest's trees and leaves.
std::vector<TreeLists> locate_lists(const StoredForest& stored, Span<const uint32_t> ends, size_t all_members);

// Turns `members` from the leaf of each row in each tree into the leaves' lists, and fills `ends`.
// `order` holds the rows, from 1, by position.
void build_leaf_lists(Context& context, const StoredForest& stored, Span<const int32_t> order, Span<uint32_t> members,
                      Span<uint32_t> ends);

}  // namespace zf::forest
