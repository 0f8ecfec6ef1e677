// Each query's k nearest points within a length, in time and memory that go by those found and not by k.
#pragma once

#include <vector>

#include "api/points.h"
#include "base/host_array.h"

namespace zf::api {

// The ordinals worth searching for: no more than a query has points to choose from, but at least one.
uint32_t ordinals_to_search(const spatial::Subjects& subjects, uint32_t k);

// A search needs the same room for every list. So the queries are searched with room for most of their lists, and those
// whose lists come back full are searched again with more, until k is reached or none is left.
class NearLists {
 public:
  // Throws unless so many bytes more will fit. `is_estimate` says that the number comes from a sample of the queries.
  using RequireMemory = std::function<void(double bytes, bool is_estimate)>;

  NearLists(Context& context, const spatial::Subjects& subjects, uint32_t k, double max_length,
            const RequireMemory& require_memory);

  uint64_t pair_count() const { return starts_[starts_.size() - 1]; }

  // By query and then ordinal, all counted from 1.
  void write(Context& context, spatial::PairColumns pairs, int32_t* ordinals) const;

  // The lists of one search. Those that are not full end with R's NA.
  struct Round {
    HostArray<uint32_t> queries;
    uint32_t room;
    uint32_t skipped;  // 1 if each list comes after the query's own row, and otherwise 0.
    HostArray<int32_t> to;
    HostArray<double> dist;

    size_t first_cell(size_t list) const { return list * (size_t{room} + skipped) + skipped; }
    uint32_t length(size_t list) const;
  };

 private:
  std::vector<Round> rounds_;
  HostArray<uint64_t> starts_;  // Where each query's pairs start, and their number at the end.
};

}  // namespace zf::api
