// From the lists within a radius to the pairs that the caller asked for, with their vectors. Written once for a Backend
// as in spatial/engine_on.h.
#pragma once

#include "spatial/engine.h"
#include "spatial/tree/build.h"

namespace zf::spatial {

// From each query's number of pairs, where its pairs start in the result, and their number at the end.
template <class Backend>
auto pair_starts(Backend& backend, const int32_t* counts, size_t queries) ->
    typename Backend::template Array<uint64_t> {
  auto start_array = backend.template array<uint64_t>(queries + 1);
  uint64_t* starts = start_array.data();
  backend.for_each(queries + 1, [=] ZF_LAMBDA(size_t row) { starts[row] = row < queries ? counts[row] : 0; });
  backend.exclusive_sum(starts, queries + 1);
  return start_array;
}

// Turns each point that was found, counted from 1, into its entry of `row_of_point` plus 1.
template <class Backend>
void rename_rows(Backend& backend, Span<const uint32_t> row_of_point, int32_t* to, size_t count) {
  backend.wait();
  const auto row_array = backend.input(row_of_point.data(), row_of_point.size());
  const uint32_t* rows = row_array.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t at) {
    if (to[at] != kMissingInteger) to[at] = static_cast<int32_t>(rows[to[at] - 1] + 1);
  });
}

// The vectors from queries to points, which it holds embedded, in a backend's memory.
template <class Backend>
class Displacements {
 public:
  Displacements(Backend& backend, const Subjects& subjects)
      : backend_(backend),
        space_(subjects.points.space),
        points_(embed_rows(backend, subjects.points, space_.axes())),
        along_(backend.to_array(space_.along())) {
    if (subjects.queries != nullptr) queries_ = embed_rows(backend, *subjects.queries, space_.axes());
    if (space_.is_skewed()) translations_ = backend.to_array(std::vector{*space_.translations()});
  }

  // Writes a column of `count` values for each of the caller's. Rows count from 1. If `from` is null, each query has
  // `each` pairs in turn.
  void write(const int32_t* from, size_t each, const int32_t* to, size_t count, double* vectors) const {
    Metric metric = space_.metric(along_.data(), translations_.data());
    metric.axes = space_.columns();
    const size_t width = space_.axes();
    const double* points = points_.data();
    const double* queries = queries_.size() > 0 ? queries_.data() : points;
    backend_.for_each(count, [=] ZF_LAMBDA(size_t pair) {
      const size_t query = from != nullptr ? from[pair] - 1 : pair / each;
      metric.offset(queries + query * width, points + (to[pair] - 1) * width, vectors + pair, count);
    });
  }

 private:
  template <class T>
  using Array = typename Backend::template Array<T>;

  Backend& backend_;
  Space space_;
  Array<double> points_;
  Array<double> queries_;
  Array<Axis> along_;
  Array<Translations> translations_;
};

// A list has copies of its query, at distance 0, in the order of their rows. This moves the query itself before them.
template <class Backend>
void put_own_first(Backend& backend, const uint64_t* starts, const uint32_t* own, size_t queries, int32_t* to) {
  backend.for_each(queries, [=] ZF_LAMBDA(size_t query) {
    const auto itself = static_cast<int32_t>(own[query] + 1);
    int32_t held = itself;
    for (uint64_t at = starts[query]; at < starts[query + 1]; ++at) {
      const int32_t next = to[at];
      to[at] = held;
      held = next;
      if (held == itself) return;
    }
  });
}

// The places of the pairs that a listing keeps.
template <class Backend>
auto kept_pairs(Backend& backend, const Subjects& subjects, const PairListing& listing, const uint64_t* starts,
                PairColumns all, size_t count) -> typename Backend::template Array<uint32_t> {
  const auto own_array = backend.input(listing.own, listing.own != nullptr ? subjects.query_count() : 0);
  const uint32_t* own = listing.own != nullptr ? own_array.data() : nullptr;
  const bool self = subjects.self;
  const bool half = listing.half;
  if (own != nullptr && self) put_own_first(backend, starts, own, subjects.query_count(), all.to);
  const auto flag_array = backend.template array<uint8_t>(count);
  uint8_t* flags = flag_array.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t pair) {
    const int32_t itself = own != nullptr ? static_cast<int32_t>(own[all.from[pair] - 1] + 1) : all.from[pair];
    flags[pair] = all.to[pair] == itself ? self : !half || all.to[pair] > itself;
  });
  return backend.flagged_indices(flags, count);
}

template <class Backend>
void copy_pairs(Backend& backend, PairColumns all, const uint32_t* places, size_t count, PairColumns kept) {
  backend.for_each(count, [=] ZF_LAMBDA(size_t pair) {
    kept.from[pair] = all.from[places[pair]];
    kept.to[pair] = all.to[places[pair]];
    kept.dist[pair] = all.dist[places[pair]];
  });
}

// Makes room for `count` pairs, lets fill(columns) write them in the backend's memory, and delivers them.
template <class Backend>
void deliver_pairs(Backend& backend, const Subjects& subjects, const PairListing& listing, uint64_t count,
                   const AllocatePairs& allocate, const std::function<void(PairColumns)>& fill) {
  const PairColumns result = allocate(count);
  const auto from = backend.output(result.from, count);
  const auto to = backend.output(result.to, count);
  const auto dist = backend.output(result.dist, count);
  const auto vector =
      backend.output(result.vector, result.vector != nullptr ? count * subjects.points.space.columns() : 0);
  fill({from.data(), to.data(), dist.data()});
  if (result.vector != nullptr) {
    backend.wait();
    Displacements<Backend>(backend, subjects).write(from.data(), 0, to.data(), count, vector.data());
  }
  if (listing.rows != nullptr) rename_rows(backend, {listing.rows, subjects.points.count}, to.data(), count);
  backend.deliver(from, to, dist, vector);
}

// `starts` is in the backend's memory, and list(columns) writes all queries' lists there.
template <class Backend>
void list_pairs(Backend& backend, const Subjects& subjects, const PairListing& listing, const uint64_t* starts,
                const AllocatePairs& allocate, const std::function<void(PairColumns)>& list) {
  const uint64_t count = backend.to_host(starts + subjects.query_count(), 1)[0];
  if (!listing.half && listing.own == nullptr) return deliver_pairs(backend, subjects, listing, count, allocate, list);
  listing.check_unselected(count);
  const auto from = backend.template array<int32_t>(count);
  const auto to = backend.template array<int32_t>(count);
  const auto dist = backend.template array<double>(count);
  const PairColumns all{from.data(), to.data(), dist.data()};
  list(all);
  backend.wait();
  const auto places = kept_pairs(backend, subjects, listing, starts, all, count);
  deliver_pairs(backend, subjects, listing, places.size(), allocate,
                [&](PairColumns kept) { copy_pairs(backend, all, places.data(), places.size(), kept); });
}

}  // namespace zf::spatial
