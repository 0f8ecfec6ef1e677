// The overlap of linked points' neighbourhoods, written once for a Backend as in spatial/engine_on.h.
#pragma once

#include "spatial/queries/shared.h"
#include "spatial/sorted.h"

namespace zf::spatial {

// Each point's neighbours and itself, by ascending row.
struct Neighbourhoods {
  const uint32_t* members;
  const uint64_t* starts;

  // The points in both over the points in either.
  ZF_HD double share(uint32_t one, uint32_t other) const {
    uint32_t both = 0;
    for (uint64_t a = starts[one], b = starts[other]; a < starts[one + 1] && b < starts[other + 1];) {
      const uint32_t first = members[a];
      const uint32_t second = members[b];
      both += first == second ? 1 : 0;
      a += first <= second ? 1 : 0;
      b += second <= first ? 1 : 0;
    }
    return both / static_cast<double>(starts[one + 1] - starts[one] + starts[other + 1] - starts[other] - both);
  }
};

// Pairs of rows in order, each as a key with the first row in its upper bits. Missing ones come last.
template <class Backend>
struct SortedLinks {
  typename Backend::template Array<uint64_t> keys;
  typename Backend::template Array<uint32_t> seconds;
};

// The links as they are, with one from each point to itself; or each with its lower row first.
template <class Backend>
SortedLinks<Backend> sort_links(Backend& backend, NeighbourLinks links, bool lower_first) {
  const size_t count = links.count + (lower_first ? 0 : links.points);
  const int bits = bit_width(links.points);
  SortedLinks<Backend> sorted{backend.template array<uint64_t>(count), backend.template array<uint32_t>(count)};
  uint64_t* keys = sorted.keys.data();
  uint32_t* seconds = sorted.seconds.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t at) {
    uint32_t from = at < links.count ? links.points : static_cast<uint32_t>(at - links.count);
    uint32_t to = from;
    if (at < links.count && links.is_real(at)) {
      from = links.from_row(at);
      to = links.to[at] - 1;
    }
    seconds[at] = lower_first ? larger(from, to) : to;
    keys[at] = uint64_t{lower_first ? smaller(from, to) : from} << bits | seconds[at];
  });
  backend.sort_pairs(sorted.keys, sorted.seconds, 2 * bits);
  return sorted;
}

template <class Backend>
void share_neighbours(Backend& backend, const SharedRequest& request) {
  NeighbourLinks links = request.links;
  const auto given_from = backend.input(links.from, links.from != nullptr ? links.count : 0);
  const auto given_to = backend.input(links.to, links.count);
  links.from = links.from != nullptr ? given_from.data() : nullptr;
  links.to = given_to.data();
  const int bits = bit_width(links.points);

  SortedLinks<Backend> lists = sort_links(backend, links, false);
  const auto start_array = backend.template array<uint64_t>(size_t{links.points} + 1);
  uint64_t* starts = start_array.data();
  const Span<const uint64_t> listed(lists.keys.data(), lists.keys.size());
  backend.for_each_task(start_array.size(), [=] ZF_LAMBDA(size_t row) {
    starts[row] = count_below(listed.data(), listed.size(), uint64_t{row} << bits);
  });
  lists.keys = {};
  const Neighbourhoods around{lists.seconds.data(), starts};

  const SortedLinks<Backend> pairs = sort_links(backend, links, true);
  const auto share_array = backend.template array<double>(links.count);
  const auto flag_array = backend.template array<uint8_t>(links.count);
  const uint64_t* keys = pairs.keys.data();
  const uint32_t* seconds = pairs.seconds.data();
  double* shares = share_array.data();
  uint8_t* is_kept = flag_array.data();
  const double min_share = request.min_share;
  backend.for_each(links.count, [=] ZF_LAMBDA(size_t at) {
    const bool is_new = seconds[at] < links.points && (at == 0 || keys[at] != keys[at - 1]);
    shares[at] = is_new ? around.share(static_cast<uint32_t>(keys[at] >> bits), seconds[at]) : -1;
    is_kept[at] = shares[at] >= min_share ? 1 : 0;
  });

  const auto kept_array = backend.flagged_indices(is_kept, links.count);
  const uint32_t* kept = kept_array.data();
  const PairColumns result = request.allocate(kept_array.size());
  const auto from = backend.output(result.from, kept_array.size());
  const auto to = backend.output(result.to, kept_array.size());
  const auto share = backend.output(result.dist, kept_array.size());
  const PairColumns columns{from.data(), to.data(), share.data()};
  backend.for_each(kept_array.size(), [=] ZF_LAMBDA(size_t at) {
    columns.from[at] = static_cast<int32_t>(keys[kept[at]] >> bits) + 1;
    columns.to[at] = static_cast<int32_t>(seconds[kept[at]]) + 1;
    columns.dist[at] = shares[kept[at]];
  });
  backend.deliver(from, to, share);
}

}  // namespace zf::spatial
