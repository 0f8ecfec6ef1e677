// A group's number is one more than the count of larger groups, and of equal ones that start at an earlier row. So no
// sort is needed: sizes go back to the rows, with each group's first row marked, and counting the marks of each size
// in row order numbers the groups. The numbers return to the shares, spread to all members, and go back again.
#include "across/numbering.h"

#include <cmath>

#include "cpu/primitives.h"

namespace zf::across {
namespace {

// Gives each point its group's size, negated at the group's first point. `groups` gets the number of groups.
//
// Groups of one size are numbered by their first points, so a point is the first of its group if that number is above
// all before it in its size. Each large group counts as a size of its own, which keeps the table small.
template <class Number>
HostArray<Number> mark_first_points(Context& context, const OwnGroups& own, size_t& groups) {
  const size_t count = own.group.size();
  const auto large = static_cast<int32_t>(std::sqrt(count)) + 1;
  const auto slot_of = [large](int32_t group, int32_t size) {
    return smaller(size, large) + group * static_cast<int32_t>(size >= large);
  };
  const size_t chunk = cpu::chunk_size(context, count);
  const size_t slots = 2 * large + 1;
  std::vector<int32_t> highest((divide_up(count, chunk) + 1) * slots);
  const int32_t* group = own.group.data();
  const int32_t* size = own.size.data();
  parallel_for(context, count, chunk, [&](size_t begin, size_t end, int) {
    int32_t* seen = &highest[(begin / chunk + 1) * slots];
    for (size_t point = begin; point < end; ++point) {
      int32_t& slot = seen[slot_of(group[point], size[point])];
      slot = larger(slot, group[point]);
    }
  });
  for (size_t at = slots; at < highest.size(); ++at) highest[at] = larger(highest[at], highest[at - slots]);
  groups = *std::max_element(highest.begin(), highest.end());

  HostArray<Number> marks(count);
  parallel_for(context, count, chunk, [&, into = marks.data()](size_t begin, size_t end, int) {
    int32_t* seen = &highest[begin / chunk * slots];
    for (size_t point = begin; point < end; ++point) {
      const int32_t number = group[point];
      int32_t& slot = seen[slot_of(number, size[point])];
      const int32_t sign = 1 - 2 * static_cast<int32_t>(number > slot);
      slot = larger(slot, number);
      into[point] = sign * size[point];
    }
  });
  return marks;
}

// Gives the points of fragments their whole group's size, and leaves one of all its points marked. Returns, for each
// fragment, whether it has that point.
template <class Number>
std::vector<uint8_t> mark_fragments(Team& team, const Share& share, const OwnGroups& own, const Fragments& fragments,
                                    const HostArray<Number>& marks) {
  struct Tally {
    int64_t size;
    int64_t first_row;
  };
  const int32_t* group = own.group.data();
  const auto members =
      indices_where(team.context(), marks.size(), [&](size_t point) { return fragments.has(group[point]); });
  std::vector<Tally> own_tallies(fragments.size());
  parallel_each(team.context(), members.size(), [&](size_t member) {
    const size_t point = members[member];
    if (marks[point] < 0) own_tallies[fragments.index_of(group[point])] = {-marks[point], share.row_of(point)};
  });
  std::vector<Tally> tallies = own_tallies;
  fragments.combine(tallies, {0, std::numeric_limits<int64_t>::max()},
                    [](Tally a, Tally b) { return Tally{a.size + b.size, smaller(a.first_row, b.first_row)}; });

  std::vector<uint8_t> leads(fragments.size());
  for (size_t at = 0; at < leads.size(); ++at) leads[at] = tallies[at].first_row == own_tallies[at].first_row;
  parallel_each(team.context(), members.size(), [&](size_t member) {
    Number& mark = marks[members[member]];
    const size_t fragment = fragments.index_of(group[members[member]]);
    mark = static_cast<Number>(mark < 0 && leads[fragment] != 0 ? -tallies[fragment].size : tallies[fragment].size);
  });
  return leads;
}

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
  static constexpr int64_t kSmall = 1024;
  std::array<int64_t, kSmall> small_{};
  std::map<int64_t, int64_t> large_;
};

// Replaces each chunk's count of the groups of a size by the number of the first of them.
void first_numbers(Team& team, std::vector<BySize>& chunks) {
  struct Count {
    int64_t size;
    int64_t groups;
    int64_t rank;
  };
  BySize own;
  for (BySize& chunk : chunks) chunk.each_used([&](int64_t size, int64_t groups) { own[size] += groups; });
  std::vector<Count> counts;
  own.each_used([&](int64_t size, int64_t groups) { counts.push_back({size, groups, team.rank()}); });
  counts = team.gather(counts);
  std::stable_sort(counts.begin(), counts.end(), [](Count a, Count b) { return a.size > b.size; });
  int64_t next = 1;
  for (const Count count : counts) {
    if (count.rank == team.rank()) own[count.size] = next;
    next += count.groups;
  }
  for (BySize& chunk : chunks) {
    chunk.each_used([&](int64_t size, int64_t& groups) { groups = std::exchange(own[size], own[size] + groups); });
  }
}

// Writes the rows' sizes, and replaces the packed marks by the group's number at its first row, and 0 elsewhere.
template <class Number>
void number_first_rows(Team& team, const Route& route, Number* packed, Numbers size) {
  std::vector<BySize> chunks(route.chunks());
  const auto marked_size = [](Number mark) { return larger<Number>(-mark, 0); };
  route.each([=, counts = chunks.data()](size_t row, size_t place, size_t chunk) {
    const Number mark = packed[place];
    ++counts[chunk][marked_size(mark)];
    size.set(row, std::abs(mark));
  });
  first_numbers(team, chunks);
  route.each([=, next = chunks.data()](size_t, size_t place, size_t chunk) {
    const Number mark = packed[place];
    packed[place] = static_cast<Number>(next[chunk][marked_size(mark)]++ * static_cast<int64_t>(mark < 0));
  });
}

// Gives every point the number that its group's first point has, here or on another rank.
template <class Number>
void spread_numbers(Context& context, const OwnGroups& own, size_t groups, const Fragments& fragments,
                    const std::vector<uint8_t>& leads, Number* numbers) {
  const HostArray<Number> table(groups + 1);
  const int32_t* group = own.group.data();
  parallel_for(context, own.group.size(), size_t{1} << 18, [&](size_t begin, size_t end, int) {
    // Half of the points may be first, so a branch would be mispredicted.
    Number unused = 0;
    for (size_t point = begin; point < end; ++point) {
      const std::array<Number*, 2> places{&unused, &table[group[point]]};
      *places[numbers[point] != 0 ? 1 : 0] = numbers[point];
    }
  });
  const auto split = indices_where(context, groups + 1, [&](size_t at) { return fragments.has(at); });
  std::vector<Number> shared(split.size());
  for (size_t at = 0; at < split.size(); ++at) shared[at] = leads[at] != 0 ? table[split[at]] : 0;
  fragments.combine(shared, Number{0}, larger<Number>);
  for (size_t at = 0; at < split.size(); ++at) table[split[at]] = shared[at];
  parallel_each(context, own.group.size(),
                [=, of_group = table.data()](size_t point) { numbers[point] = of_group[group[point]]; });
}

template <class Number>
void number_as(Team& team, const Share& share, const OwnGroups& own, const Fragments& fragments, int64_t min_size,
               Numbers group, Numbers size) {
  const Route& route = share.route();
  size_t groups = 0;
  const HostArray<Number> values = mark_first_points<Number>(team.context(), own, groups);
  const std::vector<uint8_t> leads = mark_fragments(team, share, own, fragments, values);
  const HostArray<Number> packed = array_to_receive<Number>(team.context(), route.sent());
  route.backward(values.data(), packed.data());
  number_first_rows(team, route, packed.data(), size);
  route.forward(packed.data(), values.data());
  spread_numbers(team.context(), own, groups, fragments, leads, values.data());
  route.backward(values.data(), packed.data());
  route.each([=, numbers = packed.data()](size_t row, size_t place, size_t) {
    group.set(row, min_size > 1 && size[row] < min_size ? 0 : numbers[place]);
  });
}

}  // namespace

void number_groups(Team& team, const Share& share, const OwnGroups& own, const Fragments& fragments, int64_t min_size,
                   Numbers group, Numbers size) {
  const auto number = group.is_wide() ? number_as<int64_t> : number_as<int32_t>;
  number(team, share, own, fragments, min_size, group, size);
}

}  // namespace zf::across
