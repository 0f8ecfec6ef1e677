// Groups that span ranks. Each rank's part of one is a fragment, named by that rank and its own number for it.
#pragma once

#include "across/route.h"

namespace zf::across {

using Label = uint64_t;

inline Label label_of(int rank, int32_t group) { return static_cast<Label>(rank) << 32 | static_cast<uint32_t>(group); }

struct Link {
  Label a;
  Label b;
};

// This rank's fragments, in the order of their numbers.
class Fragments {
 public:
  // Exchanges links until none is left. Any rank may give any link.
  Fragments(Team& team, const std::vector<Link>& links, size_t own_groups);

  size_t size() const { return roots_.size(); }
  const std::vector<uint32_t>& groups() const { return groups_; }
  bool has(uint32_t group) const { return (words_[group / 32] >> group % 32 & 1) != 0; }
  size_t index_of(uint32_t group) const {
    return before_[group / 32] + count_bits(words_[group / 32] & low_bits(group % 32));
  }

  // Replaces each fragment's value by the join of those of its whole group.
  template <class T, class Join>
  void combine(std::vector<T>& values, T nothing, Join join) const {
    const Route route(team_, size(), [&](size_t fragment) { return roots_[fragment] >> 32; });
    const auto roots = route.send([&](size_t fragment) { return static_cast<uint32_t>(roots_[fragment]); });
    const auto parts = route.send([&](size_t fragment) { return values[fragment]; });
    std::vector<T> totals(size(), nothing);
    for (size_t part = 0; part < parts.size(); ++part) {
      T& total = totals[index_of(roots[part])];
      total = join(total, parts[part]);
    }
    const auto answers = route.answer([&](size_t part) { return totals[index_of(roots[part])]; });
    values.assign(answers.begin(), answers.end());
  }

 private:
  Team& team_;
  std::vector<uint32_t> groups_;
  std::vector<Label> roots_;      // The lowest label in each fragment's group.
  std::vector<uint32_t> words_;   // A bit for each of this rank's groups, set for a fragment.
  std::vector<uint32_t> before_;  // The set bits before each word.
};

}  // namespace zf::across
