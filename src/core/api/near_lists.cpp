#include "api/near_lists.h"

#include <algorithm>
#include <numeric>

#include "api/searched_again.h"
#include "cpu/primitives.h"
#include "spatial/space/point_table.h"

namespace zf::api {
namespace {

using spatial::OwnRow;
using spatial::Subjects;
using Round = NearLists::Round;

constexpr double kBytesPerCell = 12;
// Up to this k, and up to so many cells in all, empty cells cost less than finding out how many are needed.
constexpr uint32_t kSmallK = 32;
constexpr size_t kFewCells = size_t{1} << 16;

// Calls body(list) for each list of a round, on stretches of about the same work whatever the room.
template <class Body>
void each_list(Context& context, const Round& round, Body body) {
  parallel_for(context, round.queries.size(), divide_up(kFewCells, round.room), [&](size_t begin, size_t end, int) {
    for (size_t list = begin; list < end; ++list) body(list);
  });
}

// Spread by the golden ratio, since even steps could keep time with a pattern in the rows.
HostArray<uint32_t> sample_of(const HostArray<uint32_t>& queries, size_t count) {
  HostArray<uint32_t> sample(count);
  for (uint32_t at = 0; at < count; ++at) {
    const uint32_t fraction = at * 2654435769U;
    sample[at] = queries[uint64_t{fraction} * queries.size() >> 32];
  }
  return sample;
}

// The searches of one job. If there may be several, they share one tree.
class Searcher {
 public:
  Searcher(Context& context, const Subjects& subjects, uint32_t k, double max_length,
           const NearLists::RequireMemory& require_memory)
      : context_(context),
        subjects_(subjects),
        k_(k),
        max_length_(max_length),
        require_memory_(require_memory),
        searched_(subjects.points, !is_small(subjects.query_count())) {}

  // Room for most of the lists of queries that have filled `filled` cells each. Doubling it keeps the rounds few.
  uint32_t room_for(const HostArray<uint32_t>& queries, uint32_t filled) const {
    if (is_small(queries.size())) return k_;
    const size_t least = larger(size_t{2} * filled, kFewCells / queries.size());
    if (least >= k_) return k_;
    // Counts of random points seldom pass their median by more than this.
    const size_t median = median_length(queries, least);
    return at_most_k(larger(least, median + median / 4 + 16));
  }

  Round search(HostArray<uint32_t> queries, uint32_t room) const {
    const bool is_everyone = queries.size() == subjects_.query_count();
    const uint32_t skipped = !is_everyone && subjects_.own_row() == OwnRow::kLeftOut ? 1 : 0;
    const size_t cells = queries.size() * (size_t{room} + skipped);
    require_memory_(kBytesPerCell * static_cast<double>(cells), !is_small(queries.size()));
    Round round{std::move(queries), room, skipped, HostArray<int32_t>(cells), HostArray<double>(cells)};
    if (is_everyone) {
      fill(round, {searched_.points(), subjects_.queries, subjects_.self});
    } else {
      const spatial::PointTable table(context_, subjects_.asking(), round.queries.span());
      fill(round, {searched_.points(), &table.points(), false});
      if (subjects_.queries == nullptr) put_own_rows_first(round);
    }
    return round;
  }

 private:
  bool is_small(size_t queries) const { return k_ <= kSmallK || queries * k_ <= kFewCells; }
  uint32_t at_most_k(size_t room) const { return static_cast<uint32_t>(smaller<size_t>(room, k_)); }

  // From a small share of the queries, whose room grows until the median fits or the whole is seen to be too large.
  uint32_t median_length(const HostArray<uint32_t>& queries, size_t least) const {
    std::vector<uint32_t> lengths(smaller<size_t>(queries.size() / 32, 128));
    if (lengths.empty()) return 0;
    for (uint32_t room = at_most_k(larger<size_t>(least, 512));; room = at_most_k(size_t{4} * room)) {
      const Round trial = search(sample_of(queries, lengths.size()), room);
      for (size_t list = 0; list < lengths.size(); ++list) lengths[list] = trial.length(list);
      std::sort(lengths.begin(), lengths.end());
      const uint32_t median = lengths[lengths.size() / 2];
      if (median < room || room == k_) return median;
      require_memory_(kBytesPerCell * median * static_cast<double>(queries.size()), true);
    }
  }

  void fill(const Round& round, const Subjects& subjects) const {
    find_nearest(
        context_, subjects,
        {round.room + round.skipped, max_length_, spatial::NeighbourLayout::kLong, round.to.data(), round.dist.data()});
  }

  // A point that was searched as a separate query finds itself after its duplicates of lower rows, or is crowded out by
  // them. All of those are at distance 0, so only the rows move.
  void put_own_rows_first(const Round& round) const {
    each_list(context_, round, [&](size_t list) {
      const auto own_row = static_cast<int32_t>(round.queries[list] + 1);
      int32_t* first = &round.to[round.first_cell(list) - round.skipped];
      int32_t* place = std::find(first, first + round.skipped + round.room - 1, own_row);
      std::copy_backward(first, place, place + 1);
      *first = own_row;
    });
  }

  Context& context_;
  const Subjects& subjects_;
  uint32_t k_;
  double max_length_;
  const NearLists::RequireMemory& require_memory_;
  SearchedAgain searched_;
};

HostArray<uint32_t> queries_with_full_lists(Context& context, const Round& round) {
  HostArray<uint32_t> full = cpu::indices_where(context, round.queries.size(), [&](size_t list) {
    return round.to[round.first_cell(list) + round.room - 1] != kMissingInteger;
  });
  parallel_each(context, full.size(), [&](size_t at) { full[at] = round.queries[full[at]]; });
  return full;
}

}  // namespace

uint32_t ordinals_to_search(const Subjects& subjects, uint32_t k) {
  const size_t left_out = subjects.own_row() == OwnRow::kLeftOut ? 1 : 0;
  return static_cast<uint32_t>(smaller<size_t>(k, larger(subjects.points.count, left_out + 1) - left_out));
}

uint32_t NearLists::Round::length(size_t list) const {
  const int32_t* first = &to[first_cell(list)];
  return static_cast<uint32_t>(std::find(first, first + room, kMissingInteger) - first);
}

NearLists::NearLists(Context& context, const Subjects& subjects, uint32_t k, double max_length,
                     const RequireMemory& require_memory)
    : starts_(subjects.query_count() + 1) {
  const uint32_t ordinals = ordinals_to_search(subjects, k);
  const Searcher searcher(context, subjects, ordinals, max_length, require_memory);
  HostArray<uint32_t> pending(subjects.query_count());
  parallel_each(context, pending.size(), [&](size_t query) { pending[query] = static_cast<uint32_t>(query); });
  uint32_t room = 0;
  // Even a search for no queries checks the points.
  do {
    room = searcher.room_for(pending, room);
    const Round& round = rounds_.emplace_back(searcher.search(std::move(pending), room));
    each_list(context, round, [&](size_t list) { starts_[round.queries[list]] = round.length(list); });
    pending = room < ordinals ? queries_with_full_lists(context, round) : HostArray<uint32_t>();
  } while (pending.size() > 0);
  starts_[subjects.query_count()] = 0;
  cpu::exclusive_sum(context, starts_.data(), starts_.size());
}

void NearLists::write(Context& context, spatial::PairColumns pairs, int32_t* ordinals) const {
  for (const Round& round : rounds_) {
    each_list(context, round, [&](size_t list) {
      const uint32_t query = round.queries[list];
      const size_t first = starts_[query];
      const size_t count = starts_[query + 1] - first;
      // A later round has the whole of this list.
      if (count > round.room) return;
      std::fill_n(pairs.from + first, count, static_cast<int32_t>(query + 1));
      std::copy_n(&round.to[round.first_cell(list)], count, pairs.to + first);
      std::copy_n(&round.dist[round.first_cell(list)], count, pairs.dist + first);
      std::iota(ordinals + first, ordinals + first + count, 1);
    });
  }
}

}  // namespace zf::api
