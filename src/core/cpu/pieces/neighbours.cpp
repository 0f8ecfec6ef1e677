// Neighbour lists in pieces: what a query finds in its own piece is merged with what it finds in each border.
#include "cpu/pieces/searches.h"
#include "cpu/spatial/prefetch.h"

namespace zf::cpu {

using spatial::NearestSearch;
using spatial::Neighbour;
using spatial::OwnRow;

namespace {

// The k nearest of one patch to each query of another, as an engine gives them: squares, and places from 1.
struct Lists {
  uint32_t k;
  HostArray<int32_t> to;
  HostArray<double> squares;

  Lists(size_t queries, uint32_t ranks) : k(ranks), to(queries * k), squares(queries * k) {}

  void fill(spatial::Engine& engine, const spatial::Subjects& subjects, double limit) const {
    engine.nearest(subjects, {k, limit, spatial::NeighbourLayout::kLong, to.data(), squares.data()});
  }

  Neighbour get(size_t query, uint32_t rank, const Patch& points, Neighbour none) const {
    const size_t at = query * k + rank;
    return to[at] == kMissingInteger ? none : Neighbour{squares[at], points.rows[to[at] - 1]};
  }
};

// The best neighbours so far of one piece's queries. Those that have met no border keep the engine's own lists.
class BestLists {
 public:
  BestLists(const NearestSearch& search, size_t capacity)
      : search_(search), lists_(capacity, search.k), merged_(capacity) {}

  void start(spatial::Engine& engine, const spatial::Subjects& subjects, const Patch& home) {
    home_ = &home;
    std::fill_n(merged_.begin(), subjects.query_count(), 0);
    lists_.fill(engine, subjects, search_.limit);
  }

  Neighbour get(size_t query, uint32_t rank) const {
    const size_t at = query * search_.k + rank;
    Neighbour found = merged_[query] != 0 ? Neighbour{lists_.squares[at], static_cast<uint32_t>(lists_.to[at])}
                                          : lists_.get(query, rank, *home_, search_.none());
    if (rank == 0 && search_.own_row == OwnRow::kFirst) found = spatial::itself(found.row);
    return found;
  }

  Neighbour worst(size_t query) const { return get(query, search_.k - 1); }

  // other(rank) gives a second list. `spare` has room for k.
  template <class Other>
  void merge(size_t query, Other other, std::vector<Neighbour>& spare) {
    for (uint32_t rank = 0, own = 0; rank < search_.k; ++rank) {
      const Neighbour kept = get(query, own);
      spare[rank] = smaller(kept, other(rank - own));
      own += spare[rank].row == kept.row ? 1 : 0;
    }
    for (uint32_t rank = 0; rank < search_.k; ++rank) {
      lists_.squares[query * search_.k + rank] = spare[rank].square;
      lists_.to[query * search_.k + rank] = static_cast<int32_t>(spare[rank].row);
    }
    merged_[query] = 1;
  }

 private:
  const NearestSearch& search_;
  Lists lists_;
  HostArray<uint8_t> merged_;  // Then its list holds rows of the whole job.
  const Patch* home_ = nullptr;
};

size_t queries_per_task(uint32_t k) { return divide_up(size_t{1} << 16, k); }

Neighbour worst_of_all(Context& context, const BestLists& best, size_t queries) {
  std::vector<Neighbour> worst(context.threads, spatial::itself(0));
  parallel_for(context, queries, size_t{1} << 14, [&](size_t begin, size_t end, int worker) {
    Neighbour own = worst[worker];
    for (size_t query = begin; query < end; ++query) own = larger(own, best.worst(query));
    worst[worker] = own;
  });
  return *std::max_element(worst.begin(), worst.end());
}

// Appends an engine's pairs to the result, unsorted and with squares. `found` counts each query's pairs so far.
void append_pairs(Context& context, const spatial::RadiusSearch& search, const Patch& points,
                  const uint32_t* query_rows, Span<const int32_t> from, spatial::PairColumns pairs, uint32_t* found) {
  parallel_each(context, from.size(), [&](size_t first) {
    if (first > 0 && from[first] == from[first - 1]) return;
    const uint32_t row = query_rows[from[first] - 1];
    for (size_t pair = first; pair < from.size() && from[pair] == from[first]; ++pair) {
      const uint32_t other = points.rows[pairs.to[pair] - 1];
      const bool is_own = other == row && search.own_row != OwnRow::kNotAmongPoints;
      if (is_own && search.own_row == OwnRow::kLeftOut) continue;
      const size_t at = search.starts[row] + found[row]++;
      search.columns.to[at] = static_cast<int32_t>(other);
      search.columns.dist[at] = is_own ? spatial::itself(row).square : pairs.dist[pair];
    }
  });
}

void finish_pairs(Context& context, const spatial::RadiusSearch& search, size_t queries) {
  parallel_for(context, queries, 256, [&](size_t begin, size_t end, int) {
    std::vector<Neighbour> list;
    for (size_t row = begin; row < end; ++row) {
      list.clear();
      for (size_t at = search.starts[row]; at < search.starts[row + 1]; ++at) {
        list.push_back({search.columns.dist[at], static_cast<uint32_t>(search.columns.to[at])});
      }
      if (!std::is_sorted(list.begin(), list.end())) std::sort(list.begin(), list.end());
      for (size_t rank = 0; rank < list.size(); ++rank) {
        search.from[search.starts[row] + rank] = static_cast<int32_t>(row + 1);
        search.columns.write(search.starts[row] + rank, list[rank]);
      }
    }
  });
}

}  // namespace

void PieceSearches::nearest(const std::vector<Patch>& points, const std::vector<Patch>& queries,
                            const NearestSearch& search) const {
  Borders borders(context_, partition_, points);
  BestLists best(search, largest_size(queries));
  each_piece(queries, [&](size_t piece) {
    const Patch& asking = queries[piece];
    const spatial::Points others = partition_.view(asking);
    best.start(
        engine_,
        {partition_.view(points[piece]), &points == &queries ? nullptr : &others, search.own_row == OwnRow::kFirst},
        points[piece]);
    Neighbour reach = worst_of_all(context_, best, asking.size());
    borders.each(piece, 0, reach, [&](const Border& border) {
      const Selection open =
          borders.facing(piece, asking, border, [&](size_t query) { return best.worst(query).square; });
      const Patch open_patch = copy_selected(context_, open);
      const spatial::Points open_points = partition_.view(open_patch);
      const Lists more(open_patch.size(), search.k);
      more.fill(engine_, {partition_.view(border.points), &open_points, false}, reach.square);
      parallel_for(context_, open_patch.size(), queries_per_task(search.k), [&](size_t begin, size_t end, int) {
        std::vector<Neighbour> spare(search.k);
        for (size_t query = begin; query < end; ++query) {
          best.merge(
              open.places[query], [&](uint32_t rank) { return more.get(query, rank, border.points, search.none()); },
              spare);
        }
      });
      reach = worst_of_all(context_, best, asking.size());
    });
    parallel_for(context_, asking.size(), queries_per_task(search.k), [&](size_t begin, size_t end, int) {
      for (size_t query = begin; query < end; ++query) {
        if (query + 4 < end) prefetch_ranks(search, asking.rows[query + 4]);
        for (uint32_t rank = search.first_rank; rank < search.k; ++rank) {
          search.write(asking.rows[query], rank, best.get(query, rank));
        }
      }
    });
  });
}

void PieceSearches::within(const spatial::RadiusSearch& search, size_t most_pairs) const {
  size_t query_count = 0;
  for (const Patch& patch : partition_.asking()) query_count += patch.size();
  std::vector<uint32_t> found(query_count);
  HostArray<int32_t> from;
  HostArray<int32_t> to;
  HostArray<double> squares;
  const auto allocate = [&](uint64_t count) {
    from = HostArray<int32_t>(count);
    to = HostArray<int32_t>(count);
    squares = HostArray<double>(count);
    return spatial::PairColumns{from.data(), to.data(), squares.data()};
  };
  Borders borders(context_, partition_, partition_.points);
  each_piece(partition_.asking(), [&](size_t piece) {
    each_meeting(borders, piece, search.limit, [&](const Patch& points, const Patch& queries) {
      for (size_t begin = 0, end = 0; begin < queries.size(); begin = end) {
        for (size_t pairs = 0; end < queries.size() && pairs < most_pairs; ++end) {
          const uint32_t row = queries.rows[end];
          pairs += smaller<size_t>(search.starts[row + 1] - search.starts[row] + 1, points.size());
        }
        const spatial::Points batch = partition_.view(queries, begin, end);
        engine_.within({partition_.view(points), &batch, false}, search.limit, allocate);
        append_pairs(context_, search, points, &queries.rows[begin], from.span(), {nullptr, to.data(), squares.data()},
                     found.data());
      }
    });
  });
  finish_pairs(context_, search, query_count);
}

}  // namespace zf::cpu
