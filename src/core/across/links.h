// Groups that span ranks. Each rank's part of one is a fragment, named by that rank and its first point there.
#pragma once

#include <algorithm>
#include <optional>

#include "across/route.h"

namespace zf::across {

using Label = uint64_t;

inline Label label_of(int rank, uint32_t first_point) { return static_cast<Label>(rank) << 32 | first_point; }

struct Link {
  Label a;
  Label b;
};

// This rank's fragments, in the order of their first points.
class Fragments {
 public:
  // Exchanges links until none is left. Any rank may give any link.
  Fragments(Team& team, const std::vector<Link>& links);

  size_t size() const { return firsts_.size(); }
  uint32_t first_point(size_t fragment) const { return firsts_[fragment]; }

  // Replaces each fragment's value by the join of those of its whole group.
  template <class T, class Join>
  void combine(HostArray<T>& values, T nothing, Join join) const {
    const auto parts = to_roots_->send([&](size_t fragment) { return values[fragment]; });
    std::fill(values.begin(), values.end(), nothing);
    for (size_t part = 0; part < parts.size(); ++part) values[roots_[part]] = join(values[roots_[part]], parts[part]);
    values = to_roots_->answer([&](size_t part) { return values[roots_[part]]; });
  }

 private:
  HostArray<uint32_t> firsts_;
  std::optional<Route> to_roots_;  // From each fragment to the rank of the lowest label in its group.
  HostArray<uint32_t> roots_;      // For each that arrives, the fragment with that label.
};

}  // namespace zf::across
