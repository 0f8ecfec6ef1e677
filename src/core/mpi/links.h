// Groups that span processes. The part of one that a process holds is a fragment, named by that process and its first
// point there. All processes must make the same calls here, in the same order.
#pragma once

#include <algorithm>
#include <optional>

#include "mpi/route.h"

namespace zf::mpi {

using Label = uint64_t;

inline Label label_of(int process, uint32_t first_point) { return static_cast<Label>(process) << 32 | first_point; }

struct Link {
  Label a;
  Label b;
};

// This process's fragments, in the order of their first points.
class Fragments {
 public:
  // Exchanges links until none is left. Any process may give any link.
  Fragments(Communicator& world, const std::vector<Link>& links);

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
  std::optional<Route> to_roots_;  // From each fragment to the process of the lowest label in its group.
  HostArray<uint32_t> roots_;      // For each that arrives, the fragment with that label.
};

}  // namespace zf::mpi
