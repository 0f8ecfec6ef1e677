// A group's number is one more than the count of larger groups, and of equal ones that start at an earlier row. So no
// sort is needed: sizes go back to the rows, with each group's first row marked, and counting the marks of each size
// in row order numbers the groups. The numbers return to the shares, spread to all members, and go back again.
//
// Half of the points may be first, so the loops over all points have no branch on that.
#include "across/numbering.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "across/share.h"

namespace zf::across {
namespace {

// A counter for each size of group. Size 0 counts what is of no interest.
class BySize {
 public:
  int64_t& operator[](int64_t size) { return size < kSmall ? small_[size] : large_[size]; }

  template <class Body>
  void each_used(Body body) {
    for (int64_t size = 1; size < kSmall; ++size) {
      if (small_[size] != 0) body(size, small_[size]);
    }
    for (auto& entry : large_) body(entry.first, entry.second);
  }

 private:
  static constexpr int64_t kSmall = 256;
  std::array<int64_t, kSmall> small_{};
  std::map<int64_t, int64_t> large_;
};

// Number is the type of the results: int32_t, or double, whose whole numbers are exact.
template <class Number>
class Numbering {
 public:
  Numbering(Team& team, const Route& route, OwnGroups own, const Fragments& fragments, Number* size)
      : team_(team), route_(route), own_(std::move(own)), fragments_(fragments), size_(size), chunks_(route.chunks()) {}

  void run(int64_t min_size, Numbers group) {
    const HostArray<uint32_t> firsts = unmark_fragments();
    mark_whole_groups(firsts, send_marks_home());
    own_.marked_size = {};
    find_first_numbers();
    const HostArray<Number> numbers = route_.send([size = size_, next = chunks_.data()](size_t row) {
      const int64_t marked = marked_size(size[row]);
      return static_cast<Number>(next[Route::chunk_of(row)][marked]++ * static_cast<int64_t>(marked > 0));
    });
    spread(numbers.data());
    route_.backward(numbers.data(), 1, [this, min_size, group, size = size_](size_t row, const Number* answer) {
      const auto number = static_cast<int64_t>(*answer);
      size[row] = number < 0 ? static_cast<Number>(size_of(-number)) : std::abs(size[row]);
      group.set(row, size[row] < static_cast<Number>(min_size) ? 0 : std::abs(number));
    });
  }

 private:
  struct Tally {
    int64_t size;
    int64_t first_row;
  };
  struct SizeClass {
    int64_t first_number;
    int64_t size;
  };

  static int64_t marked_size(Number mark) { return larger<int64_t>(-static_cast<int64_t>(mark), 0); }

  // A fragment's size is not its group's, so its first point goes home with a mark of 0. Returns those points.
  HostArray<uint32_t> unmark_fragments() {
    const int32_t* group = own_.group.data();
    int32_t* marks = own_.marked_size.data();
    HostArray<uint32_t> firsts = indices_where(team_.context(), own_.group.size(), [=, &all = fragments_](size_t at) {
      return all.has(group[at] * static_cast<int32_t>(marks[at] < 0));
    });
    own_tallies_.resize(fragments_.size());
    for (const uint32_t point : firsts) {
      own_tallies_[fragments_.index_of(group[point])].size = -std::exchange(marks[point], 0);
    }
    return firsts;
  }

  // Leaves the marks in the rows' sizes, and counts them. Returns the rows whose mark is 0.
  std::vector<uint32_t> send_marks_home() {
    std::vector<std::vector<uint32_t>> parts(route_.chunks());
    const auto take = [size = size_, counts = chunks_.data(), unmarked = parts.data()](size_t row, const int32_t* at) {
      const int32_t mark = *at;
      size[row] = mark;
      ++counts[Route::chunk_of(row)][larger(-mark, 0)];
      if (mark == 0) unmarked[Route::chunk_of(row)].push_back(static_cast<uint32_t>(row));
    };
    route_.backward(own_.marked_size.data(), 1, take);
    std::vector<uint32_t> rows;
    for (const std::vector<uint32_t>& part : parts) rows.insert(rows.end(), part.begin(), part.end());
    return rows;
  }

  // The fragments learn their first rows, and the earliest of each group gets the mark of the whole.
  void mark_whole_groups(const HostArray<uint32_t>& firsts, const std::vector<uint32_t>& rows) {
    const auto before = static_cast<int64_t>(team_.stack(route_.sent())[team_.rank()]);
    const Route route(team_, rows.size(), [&](size_t at) { return route_.destination(rows[at]); });
    // These arrive in the order of `firsts`, as the points did.
    const auto first_rows = route.send([&](size_t at) { return before + rows[at]; });
    const auto fragment_at = [&](size_t at) { return fragments_.index_of(own_.group[firsts[at]]); };
    for (size_t at = 0; at < firsts.size(); ++at) own_tallies_[fragment_at(at)].first_row = first_rows[at];
    std::vector<Tally> tallies = own_tallies_;
    fragments_.combine(tallies, {0, std::numeric_limits<int64_t>::max()},
                       [](Tally a, Tally b) { return Tally{a.size + b.size, smaller(a.first_row, b.first_row)}; });
    const auto sizes = route.answer([&](size_t at) {
      const Tally whole = tallies[fragment_at(at)];
      return whole.first_row == first_rows[at] ? whole.size : 0;
    });
    for (size_t at = 0; at < rows.size(); ++at) {
      size_[rows[at]] = static_cast<Number>(-sizes[at]);
      ++chunks_[Route::chunk_of(rows[at])][sizes[at]];
    }
  }

  // Replaces each chunk's count of the groups of a size by the number of the first of them.
  void find_first_numbers() {
    struct Count {
      int64_t size;
      int64_t groups;
      int64_t rank;
    };
    BySize own;
    for (BySize& chunk : chunks_) chunk.each_used([&](int64_t size, int64_t groups) { own[size] += groups; });
    std::vector<Count> counts;
    own.each_used([&](int64_t size, int64_t groups) { counts.push_back({size, groups, team_.rank()}); });
    counts = team_.gather(counts);
    std::stable_sort(counts.begin(), counts.end(), [](Count a, Count b) { return a.size > b.size; });
    int64_t next = 1;
    for (const Count count : counts) {
      if (classes_.empty() || classes_.back().size != count.size) classes_.push_back({next, count.size});
      if (count.rank == team_.rank()) own[count.size] = next;
      next += count.groups;
    }
    for (BySize& chunk : chunks_) {
      chunk.each_used([&](int64_t size, int64_t& groups) { groups = std::exchange(own[size], own[size] + groups); });
    }
  }

  int64_t size_of(int64_t number) const {
    const auto is_reached = [=](SizeClass sized) { return sized.first_number <= number; };
    return std::prev(std::partition_point(classes_.begin(), classes_.end(), is_reached))->size;
  }

  // Gives every point the number that its group's first point has, here or on another rank. It is negated in a
  // fragment, whose rows have yet to learn the whole size.
  void spread(Number* numbers) const {
    constexpr size_t kGrain = size_t{1} << 18;
    constexpr size_t kAhead = 48;
    const size_t count = own_.group.size();
    const int32_t* group = own_.group.data();
    // The pages beyond the last group are never touched.
    const HostArray<Number> table_array(count + 1);
    Number* table = table_array.data();
    for (const uint32_t fragment : fragments_.groups()) table[fragment] = 0;
    parallel_for(team_.context(), count, kGrain, [=](size_t begin, size_t end, int) {
      Number unused = 0;
      for (size_t point = begin; point < end; ++point) {
        const std::array<Number*, 2> places{&unused, &table[group[point]]};
        *places[numbers[point] != 0 ? 1 : 0] = numbers[point];
      }
    });
    std::vector<Number> shared;
    for (const uint32_t fragment : fragments_.groups()) shared.push_back(table[fragment]);
    fragments_.combine(shared, Number{0}, larger<Number>);
    for (size_t at = 0; at < shared.size(); ++at) table[fragments_.groups()[at]] = -shared[at];
    parallel_for(team_.context(), count, kGrain, [=](size_t begin, size_t end, int) {
      for (size_t point = begin; point < end; ++point) {
        if (point + kAhead < end) __builtin_prefetch(&table[group[point + kAhead]], 0, 2);
        numbers[point] = table[group[point]];
      }
    });
  }

  Team& team_;
  const Route& route_;
  OwnGroups own_;
  const Fragments& fragments_;
  Number* size_;                    // Of each row, and until the end its mark.
  std::vector<BySize> chunks_;      // Of rows.
  std::vector<Tally> own_tallies_;  // Of each fragment.
  std::vector<SizeClass> classes_;  // Of all ranks' groups, by falling size.
};

}  // namespace

void number_groups(Team& team, const Route& route, OwnGroups own, const Fragments& fragments, int64_t min_size,
                   Numbers group, Numbers size) {
  if (size.is_wide()) {
    Numbering<double>(team, route, std::move(own), fragments, size.wide).run(min_size, group);
  } else {
    Numbering<int32_t>(team, route, std::move(own), fragments, size.narrow).run(min_size, group);
  }
}

}  // namespace zf::across
