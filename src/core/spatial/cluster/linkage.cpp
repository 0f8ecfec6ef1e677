#include "spatial/cluster/linkage.h"

#include <utility>
#include <vector>

#include "base/error.h"

namespace zf::spatial {
namespace {

void require_tree(bool condition) {
  if (!condition) throw InputError("The edges are damaged: they do not form a spanning tree.");
}

// Calls on_join(edge, kept_root, lost_root, joined_size) for each edge in turn.
template <class OnJoin>
void join_in_order(const OrderedEdges& edges, OnJoin on_join) {
  require_tree(edges.from.size() == edges.to.size());
  // A point's parent, or minus the size of the group whose root it is.
  std::vector<int32_t> parent(edges.points, -1);
  const auto root_of = [&](int32_t number) {
    require_tree(number >= 1 && static_cast<size_t>(number) <= edges.points);
    int32_t point = number - 1;
    while (parent[point] >= 0) {
      if (parent[parent[point]] >= 0) parent[point] = parent[parent[point]];
      point = parent[point];
    }
    return point;
  };
  for (size_t edge = 0; edge < edges.from.size(); ++edge) {
    int32_t kept = root_of(edges.from[edge]);
    int32_t lost = root_of(edges.to[edge]);
    require_tree(kept != lost);
    if (parent[lost] < parent[kept]) std::swap(kept, lost);
    parent[kept] += parent[lost];
    parent[lost] = kept;
    on_join(edge, kept, lost, -parent[kept]);
  }
}

}  // namespace

void largest_groups(const OrderedEdges& edges, int32_t* largest) {
  largest[0] = 1;
  join_in_order(edges,
                [&](size_t edge, int32_t, int32_t, int32_t size) { largest[edge + 1] = larger(largest[edge], size); });
}

void dendrogram(const OrderedEdges& edges, int32_t* left, int32_t* right, int32_t* order) {
  require_tree(edges.from.size() + 1 == edges.points);
  std::vector<int32_t> branch(edges.points);
  for (size_t point = 0; point < edges.points; ++point) branch[point] = -static_cast<int32_t>(point + 1);
  join_in_order(edges, [&](size_t edge, int32_t kept, int32_t lost, int32_t) {
    const int32_t low = smaller(branch[kept], branch[lost]);
    const int32_t high = larger(branch[kept], branch[lost]);
    // Points come before steps, and earlier ones of either before later.
    left[edge] = high < 0 ? high : low;
    right[edge] = high < 0 ? low : high;
    branch[kept] = static_cast<int32_t>(edge + 1);
  });

  std::vector<int32_t> pending{edges.points == 1 ? -1 : static_cast<int32_t>(edges.from.size())};
  while (!pending.empty()) {
    const int32_t next = pending.back();
    pending.pop_back();
    if (next < 0) {
      *order++ = -next;
    } else {
      pending.push_back(right[next - 1]);
      pending.push_back(left[next - 1]);
    }
  }
}

}  // namespace zf::spatial
