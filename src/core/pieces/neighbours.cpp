// Neighbour lists in pieces: what a query finds in its own piece is merged with what it finds in each border.
#include "base/stream_copy.h"
#include "cpu/spatial/backend.h"
#include "cpu/spatial/prefetch.h"
#include "pieces/searches.h"

namespace zf::pieces {

using spatial::kNoRow;
using spatial::NearestSearch;
using spatial::Neighbour;
using spatial::OwnRow;

namespace {

// The k nearest of one patch to each query of another, as an engine gives them: squares, and rows from 1.
struct Lists {
  uint32_t k;
  Neighbour none;
  HostArray<int32_t> to;
  HostArray<double> squares;

  Lists(size_t queries, const NearestSearch& search)
      : k(search.k), none(search.none()), to(queries * k), squares(queries * k) {}

  void fill(spatial::Engine& engine, const spatial::Subjects& subjects, double limit) const {
    engine.nearest(subjects, {k, limit, spatial::NeighbourLayout::kLong, to.data(), squares.data()});
  }

  Neighbour get(size_t query, uint32_t ordinal) const {
    const size_t at = query * k + ordinal;
    return to[at] == kMissingInteger ? none : Neighbour{squares[at], static_cast<uint32_t>(to[at] - 1)};
  }

  Neighbour worst(size_t query) const { return get(query, k - 1); }

  // Merges in one of the other lists, from the back. The first `fixed` ordinals stay as they are.
  void merge(size_t query, uint32_t fixed, const Lists& other, size_t other_query) const {
    uint32_t taken = 0;
    while (taken < k - fixed && other.get(other_query, taken) < get(query, k - 1 - taken)) ++taken;
    for (uint32_t own = k - taken; taken > 0;) {
      const size_t at = query * k + own + taken - 1;
      const bool own_is_later = own > fixed && other.get(other_query, taken - 1) < get(query, own - 1);
      const Lists& source = own_is_later ? *this : other;
      const size_t from = own_is_later ? query * k + --own : other_query * k + --taken;
      to[at] = source.to[from];
      squares[at] = source.squares[from];
    }
  }
};

size_t queries_per_task(uint32_t k) { return divide_up(size_t{1} << 16, k); }

// Writes lists to scattered rows of the result. Where a query's ordinals lie side by side, they go past the cache.
class RowWriter {
 public:
  explicit RowWriter(const NearestSearch& search)
      : search_(search),
        streams_(search.ordinal_stride == 1 && search.first_ordinal == 0 && search.columns.to != nullptr &&
                 search.columns.dist != nullptr),
        dist_(search.k) {}

  void prepare(uint32_t row) const {
    if (!streams_) return cpu::prefetch_ordinals(search_, row);
    prepare_stream_copy(search_.columns.to + row * search_.query_stride, search_.k * sizeof(int32_t));
    prepare_stream_copy(search_.columns.dist + row * search_.query_stride, search_.k * sizeof(double));
  }

  void write(uint32_t row, const Lists& lists, size_t query) {
    const uint32_t k = search_.k;
    if (!streams_) {
      for (uint32_t ordinal = search_.first_ordinal; ordinal < k; ++ordinal)
        search_.write(row, ordinal, lists.get(query, ordinal));
      return;
    }
    const spatial::NeighbourColumns own{search_.columns.ruler, nullptr, dist_.data()};
    const int32_t* to = &lists.to[query * k];
    const double* squares = &lists.squares[query * k];
    uint32_t ordinal = 0;
#ifdef __SSE2__
    // Square roots are most of the work, and two cost as much as one.
    const bool is_plain = own.ruler.surface == spatial::Surface::kFlat && to[k - 1] != kMissingInteger;
    for (; is_plain && ordinal + 2 <= k; ordinal += 2) {
      _mm_storeu_pd(&dist_[ordinal], _mm_sqrt_pd(_mm_loadu_pd(squares + ordinal)) * own.ruler.unscale);
    }
#endif
    for (; ordinal < k; ++ordinal) own.write(ordinal, {squares[ordinal], to[ordinal] == kMissingInteger ? kNoRow : 0});
    stream_copy(search_.columns.to + row * search_.query_stride, to, k * sizeof(int32_t));
    stream_copy(search_.columns.dist + row * search_.query_stride, dist_.data(), k * sizeof(double));
  }

 private:
  NearestSearch search_;
  bool streams_;
  std::vector<double> dist_;
};

// One piece's queries at a time. Their lists are read as seldom as may be, as they are most of the job's bytes.
class PieceQueries {
 public:
  PieceQueries(Context& context, const NearestSearch& search, size_t capacity)
      : context_(context), search_(search), lists_(capacity, search), worst_(capacity) {}

  const Lists& lists() const { return lists_; }
  double reach_of(size_t query) const { return worst_[query].square; }

  // Copies the lists of the queries query_of(0), ..., query_of(count - 1) to the result.
  template <class QueryOf>
  void write(const Patch& queries, size_t count, QueryOf query_of) const {
    parallel_for(context_, count, queries_per_task(search_.k), [&](size_t begin, size_t end, int) {
      RowWriter writer(search_);
      for (size_t at = begin; at < end; ++at) {
        const size_t query = query_of(at);
        writer.prepare(queries.rows[query_of(smaller(at + 4, end - 1))]);
        writer.write(queries.rows[query], lists_, query);
        worst_[query] = lists_.worst(query);
      }
      end_streaming();
    });
  }

  Neighbour worst_of_all(size_t queries) const {
    std::vector<Neighbour> worst(context_.threads, spatial::itself(0));
    parallel_for(context_, queries, size_t{1} << 15, [&](size_t begin, size_t end, int worker) {
      worst[worker] = larger(worst[worker], *std::max_element(&worst_[begin], &worst_[begin] + (end - begin)));
    });
    return *std::max_element(worst.begin(), worst.end());
  }

 private:
  Context& context_;
  const NearestSearch& search_;
  Lists lists_;
  HostArray<Neighbour> worst_;
};

// Appends an engine's pairs to the result, unsorted and with squares. `found` counts each query's pairs so far.
void append_pairs(Context& context, const spatial::RadiusSearch& search, const Patch& points,
                  const uint32_t* query_rows, const spatial::HostPairs& pairs, uint32_t* found) {
  const Span<const int32_t> from = pairs.from.span();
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

}  // namespace

void PieceSearches::nearest(const std::vector<Patch>& points, const std::vector<Patch>& queries,
                            const NearestSearch& search, const SeeLists& see_lists) const {
  Borders borders(context_, partition_, points);
  const PieceQueries best(context_, search, largest_size(queries));
  // Only the part that a border fills takes any memory.
  const Lists more(largest_size(queries), search);
  const uint32_t own_ordinals = search.own_row == OwnRow::kFirst ? 1 : 0;
  each_piece(queries, [&](size_t piece) {
    const Patch& asking = queries[piece];
    const spatial::Points others = partition_.view(asking);
    best.lists().fill(engine_,
                      {partition_.view(points[piece]), &points == &queries ? nullptr : &others, own_ordinals > 0},
                      search.limit);
    best.write(asking, asking.size(), [](size_t query) { return query; });
    // A list of the query alone is complete, and nothing comes before this reach.
    Neighbour reach = search.k == own_ordinals ? spatial::itself(0) : best.worst_of_all(asking.size());
    borders.each(piece, 0, reach, [&](const Border& border) {
      const Selection open = borders.facing(piece, asking, border, [&](size_t query) { return best.reach_of(query); });
      const Patch open_patch = copy_selected(context_, open);
      const spatial::Points open_points = partition_.view(open_patch);
      more.fill(engine_, {partition_.view(border.points), &open_points, false}, reach.square);
      parallel_for(context_, open_patch.size(), queries_per_task(search.k), [&](size_t begin, size_t end, int) {
        for (size_t query = begin; query < end; ++query)
          best.lists().merge(open.places[query], own_ordinals, more, query);
      });
      best.write(asking, open_patch.size(), [&](size_t query) { return open.places[query]; });
      reach = best.worst_of_all(asking.size());
    });
    if (see_lists) see_lists(asking, best.lists().to.data(), best.lists().squares.data());
  });
}

void PieceSearches::within(const spatial::RadiusSearch& search, size_t most_pairs) const {
  std::vector<uint32_t> found(partition_.query_count());
  spatial::HostPairs listed;
  const auto allocate = [&](uint64_t count) { return listed.resize(count); };
  Borders borders(context_, partition_, partition_.points);
  each_piece(partition_.asking(), [&](size_t piece) {
    each_meeting(borders, piece, 0, reach_of(piece, search), [&](const Patch& points, const Patch& queries) {
      const HostArray<double> limits(search.limits != nullptr ? queries.size() : 0);
      parallel_each(context_, limits.size(), [&](size_t query) { limits[query] = search.limits[queries.rows[query]]; });
      for (size_t begin = 0, end = 0; begin < queries.size(); begin = end) {
        for (size_t pairs = 0; end < queries.size() && pairs < most_pairs; ++end) {
          const uint32_t row = queries.rows[end];
          pairs += smaller<size_t>(search.starts[row + 1] - search.starts[row] + 1, points.size());
        }
        const spatial::Points batch = partition_.view(queries, begin, end);
        engine_.within({partition_.view(points), &batch, false},
                       {search.limit, search.limits != nullptr ? &limits[begin] : nullptr}, {}, allocate);
        append_pairs(context_, search, points, &queries.rows[begin], listed, found.data());
      }
    });
  });
  cpu::SpatialBackend(context_).sort_lists(search, found.size());
}

}  // namespace zf::pieces
