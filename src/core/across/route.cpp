#include "across/route.h"

#include <algorithm>

namespace zf::across {

void touch_pages(Context& context, void* data, size_t bytes) {
  constexpr size_t kPageBytes = 4096;
  parallel_for(context, bytes, size_t{1} << 23, [&](size_t begin, size_t end, int) {
    for (size_t at = begin; at < end; at += kPageBytes) static_cast<char*>(data)[at] = 0;
  });
}

Route::Route(Team& team, HostArray<Destination> destinations)
    : team_(team), destinations_(std::move(destinations)), places_(chunks() * team.size()), sent_{0} {
  const size_t ranks = team.size();
  parallel_for(team.context(), destinations_.size(), kChunk, [&](size_t begin, size_t end, int) {
    std::vector<size_t> counts(ranks + 1);
    for (const size_t destination : destinations_.span().slice(begin, end - begin)) {
      ++counts[smaller(destination, ranks)];
    }
    std::copy_n(counts.begin(), ranks, &places_[begin / kChunk * ranks]);
  });
  size_t place = 0;
  for (size_t rank = 0; rank < ranks; ++rank) {
    for (size_t at = rank; at < places_.size(); at += ranks) place += std::exchange(places_[at], place);
    sent_.push_back(place);
  }
  received_ = team.announce(sent_);
}

void Route::send_columns(const std::vector<const double*>& columns, const uint32_t* rows,
                         const std::vector<double*>& arrived) const {
  const HostArray<double> packed(sent());
  for (size_t column = 0; column < columns.size(); ++column) {
    each([rows, from = columns[column], into = packed.data()](size_t item, size_t place, size_t) {
      into[place] = from[rows != nullptr ? rows[item] : item];
    });
    touch_pages(team_.context(), arrived[column], received() * sizeof(double));
    forward(packed.data(), arrived[column]);
  }
}

}  // namespace zf::across
