// A group's number is one more than the count of larger groups, and of equal ones that start at an earlier row. So no
// sort is needed: each group's size goes back to its first row, and counting the groups of each size in row order
// numbers them. The numbers return to the shares, spread to all members, and go back again, where they tell the size.
//
// Half of the points may be the first of their group, so a branch on that would be mispredicted, and the loops over all
// points have none.
#include "mpi/numbering.h"

#include <algorithm>
#include <array>
#include <map>

namespace zf::mpi {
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

// The size of a group, from its number. Groups of one size have consecutive numbers.
class SizeByNumber {
 public:
  // Callers give the sizes from the largest to the smallest.
  void add(int64_t size, int64_t groups) {
    if (classes_.empty() || classes_.back().size != size) classes_.push_back({groups_ + 1, size});
    groups_ += groups;
  }

  int64_t groups() const { return groups_; }

  // The first numbers, whose sizes vary most, have an entry each. Later ones share one with their neighbours.
  void tabulate() {
    shift_ = bit_width(groups_ / kEntries);
    table_.assign(2 * kEntries + 1, 0);
    for (int64_t number = 1; number <= smaller(groups_, kEntries - 1); ++number) table_[number] = search(number);
    for (int64_t entry = kEntries >> shift_; entry <= groups_ >> shift_ && groups_ >= kEntries; ++entry) {
      const int64_t size = search(larger(entry << shift_, kEntries));
      if (size == search(((entry + 1) << shift_) - 1)) table_[kEntries + entry] = size;
    }
  }

  int64_t operator()(int64_t number) const {
    const std::array<int64_t, 2> entries{number, kEntries + (number >> shift_)};
    const int64_t size = table_[entries[number < kEntries ? 0 : 1]];
    return size != 0 ? size : search(number);
  }

 private:
  static constexpr int64_t kEntries = 4096;
  struct SizeClass {
    int64_t first_number;
    int64_t size;
  };

  int64_t search(int64_t number) const {
    const auto is_reached = [=](SizeClass sized) { return sized.first_number <= number; };
    return std::prev(std::partition_point(classes_.begin(), classes_.end(), is_reached))->size;
  }

  std::vector<SizeClass> classes_;
  int64_t groups_ = 0;
  int shift_ = 0;
  std::vector<int64_t> table_;  // 0 where the numbers of an entry differ in size.
};

// Number is the type of the results: int32_t, or double, whose whole numbers are exact.
template <class Number>
class Numbering {
 public:
  Numbering(Communicator& world, const Route& route, OwnGroups own, const Fragments& fragments, Number* size)
      : world_(world),
        route_(route),
        own_(std::move(own)),
        fragments_(fragments),
        size_(size),
        chunks_(route.chunks()) {}

  void run(int64_t min_size, Numbers group) {
    HostArray<Tally> tallies(fragments_.size());
    // A fragment's size is not its group's.
    parallel_each(world_.context(), tallies.size(), [&](size_t fragment) {
      tallies[fragment].size = std::exchange(own_.size[fragments_.first_point(fragment)], kFragment);
    });
    size_whole_groups(tallies, send_sizes_home());
    find_first_numbers();
    const HostArray<Number> numbers = array_for_numbers();
    route_.forward(numbers.data(), [size = size_, next = chunks_.data()](size_t row) {
      const auto led = static_cast<int64_t>(size[row]);
      return static_cast<Number>(next[Route::chunk_of(row)][led]++ * static_cast<int64_t>(led > 0));
    });
    spread(numbers.data());
    route_.backward(numbers.data(), 1,
                    [&size_of = sizes_, min_size, group, size = size_](size_t row, const Number* at) {
                      const auto number = static_cast<int64_t>(*at);
                      const int64_t members = size_of(number);
                      size[row] = static_cast<Number>(members);
                      group.set(row, members < min_size ? 0 : number);
                    });
  }

 private:
  static constexpr int32_t kFragment = -1;
  struct Tally {
    int64_t size;
    int64_t first_row;
  };

  // Gives each first row its group's size, and counts those. Returns the first rows of fragments.
  std::vector<uint32_t> send_sizes_home() {
    std::vector<std::vector<uint32_t>> parts(route_.chunks());
    const auto take = [size = size_, counts = chunks_.data(), waiting = parts.data()](size_t row, const int32_t* at) {
      const int32_t led = *at;
      size[row] = led;
      if (led == kFragment) {
        waiting[Route::chunk_of(row)].push_back(static_cast<uint32_t>(row));
      } else {
        ++counts[Route::chunk_of(row)][led];
      }
    };
    route_.backward(own_.size.data(), 1, take);
    std::vector<uint32_t> rows;
    for (const std::vector<uint32_t>& part : parts) rows.insert(rows.end(), part.begin(), part.end());
    return rows;
  }

  // The fragments learn their first rows, and the earliest of each group gets the size of the whole.
  void size_whole_groups(HostArray<Tally>& tallies, const std::vector<uint32_t>& rows) {
    const auto before = static_cast<int64_t>(world_.stack(route_.sent())[world_.process()]);
    const Route route(world_, rows.size(), [&](size_t at) { return route_.destination(rows[at]); });
    // These arrive in the order of the fragments, as their points did.
    const auto first_rows = route.send([&](size_t at) { return before + rows[at]; });
    for (size_t at = 0; at < tallies.size(); ++at) tallies[at].first_row = first_rows[at];
    fragments_.combine(tallies, {0, std::numeric_limits<int64_t>::max()},
                       [](Tally a, Tally b) { return Tally{a.size + b.size, smaller(a.first_row, b.first_row)}; });
    const auto sizes =
        route.answer([&](size_t at) { return tallies[at].first_row == first_rows[at] ? tallies[at].size : 0; });
    for (size_t at = 0; at < rows.size(); ++at) {
      size_[rows[at]] = static_cast<Number>(sizes[at]);
      ++chunks_[Route::chunk_of(rows[at])][sizes[at]];
    }
  }

  // The array of sizes is no longer needed. Using it again spares the page faults of a new one.
  HostArray<Number> array_for_numbers() {
    if constexpr (std::is_same_v<Number, int32_t>) {
      return std::move(own_.size);
    } else {
      own_.size = {};
      return HostArray<Number>(own_.first.size());
    }
  }

  // Replaces each chunk's count of the groups of a size by the number of the first of them.
  void find_first_numbers() {
    struct Count {
      int64_t size;
      int64_t groups;
      int64_t process;
    };
    BySize own;
    for (BySize& chunk : chunks_) chunk.each_used([&](int64_t size, int64_t groups) { own[size] += groups; });
    std::vector<Count> counts;
    own.each_used([&](int64_t size, int64_t groups) { counts.push_back({size, groups, world_.process()}); });
    counts = world_.gather(counts);
    std::stable_sort(counts.begin(), counts.end(), [](Count a, Count b) { return a.size > b.size; });
    for (const Count count : counts) {
      if (count.process == world_.process()) own[count.size] = sizes_.groups() + 1;
      sizes_.add(count.size, count.groups);
    }
    sizes_.tabulate();
    for (BySize& chunk : chunks_) {
      chunk.each_used([&](int64_t size, int64_t& groups) { groups = std::exchange(own[size], own[size] + groups); });
    }
  }

  // Gives every point the number that its group's first point has, here or on another process.
  void spread(Number* numbers) const {
    HostArray<Number> shared(fragments_.size());
    parallel_each(world_.context(), shared.size(),
                  [&](size_t at) { shared[at] = numbers[fragments_.first_point(at)]; });
    fragments_.combine(shared, Number{0}, larger<Number>);
    parallel_each(world_.context(), shared.size(),
                  [&](size_t at) { numbers[fragments_.first_point(at)] = shared[at]; });

    const uint32_t* first = own_.first.data();
    parallel_for(world_.context(), own_.first.size(), size_t{1} << 18, [=](size_t begin, size_t end, int) {
      constexpr size_t kAhead = 48;
      // Other threads read the first points, so those are not written.
      Number unused = 0;
      for (size_t point = begin; point < end; ++point) {
        __builtin_prefetch(&numbers[first[smaller(point + kAhead, end - 1)]], 0, 2);
        const std::array<Number*, 2> places{&numbers[point], &unused};
        *places[first[point] == point ? 1 : 0] = numbers[first[point]];
      }
    });
  }

  Communicator& world_;
  const Route& route_;
  OwnGroups own_;
  const Fragments& fragments_;
  Number* size_;                // Of each row's group. Until the end, 0 unless the row is its first.
  std::vector<BySize> chunks_;  // Of rows.
  SizeByNumber sizes_;
};

}  // namespace

void number_groups(Communicator& world, const Route& route, OwnGroups own, const Fragments& fragments, int64_t min_size,
                   Numbers group, Numbers size) {
  if (size.is_wide()) {
    Numbering<double>(world, route, std::move(own), fragments, size.wide).run(min_size, group);
  } else {
    Numbering<int32_t>(world, route, std::move(own), fragments, size.narrow).run(min_size, group);
  }
}

}  // namespace zf::mpi
