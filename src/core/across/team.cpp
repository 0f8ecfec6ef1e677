#include "across/team.h"

#include <algorithm>

#include "base/error.h"

namespace zf::across {
namespace {

// MPI counts in 32 bits.
constexpr size_t kMessageBytes = size_t{1} << 30;

template <class T>
Span<T> message_at(Span<T> bytes, size_t first) {
  return first < bytes.size() ? bytes.slice(first, smaller(kMessageBytes, bytes.size() - first)) : Span<T>();
}

template <class T>
Span<T> part_of(T* bytes, const Starts& starts, int rank, size_t item_bytes) {
  return {bytes + starts[rank] * item_bytes, (starts[rank + 1] - starts[rank]) * item_bytes};
}

}  // namespace

int rank_at(const Starts& starts, size_t index) {
  return static_cast<int>(std::upper_bound(starts.begin(), starts.end(), index) - starts.begin()) - 1;
}

Team::Team(Context& context, int rank, int size, Transport transport)
    : context_(context), rank_(rank), size_(size), transport_(std::move(transport)) {
  if (size > kMostRanks) throw InputError("There may be at most 32,767 ranks.");
}

Team::~Team() {
  if (device_ != kAutoDevice) context_.record.device = device_;
  // A rank without points has used no device, and has a record all the same.
  if (context_.record.device == kAutoDevice) context_.record.device = kCpuDevice;
  context_.record.across = std::move(figures_);
}

void Team::exchange(const std::function<Span<const char>(int)>& part_for,
                    const std::function<Span<char>(int)>& place_for) {
  // At each step all ranks send the same way round a ring, so every send meets its receive.
  std::vector<Swap> swaps;
  for (int step = 1; step < size_; ++step) {
    const int to = (rank_ + step) % size_;
    const int from = (rank_ + size_ - step) % size_;
    const Span<const char> out = part_for(to);
    const Span<char> in = place_for(from);
    for (size_t first = 0; first < larger(out.size(), in.size()); first += kMessageBytes) {
      swaps.push_back({to, message_at(out, first), from, message_at(in, first)});
    }
    count("bytes_sent", static_cast<double>(out.size()));
  }
  const Stopwatch stopwatch;
  transport_(swaps);
  count("seconds_in_mpi", stopwatch.seconds());
}

void Team::gather_bytes(const void* own, void* all, const Starts& starts, size_t item_bytes) {
  const auto place_for = [&](int rank) { return part_of(static_cast<char*>(all), starts, rank, item_bytes); };
  const Span<char> part = place_for(rank_);
  std::copy_n(static_cast<const char*>(own), part.size(), part.data());
  exchange([&](int) { return part; }, place_for);
}

Starts Team::one_each() const {
  Starts starts(size_ + 1);
  std::iota(starts.begin(), starts.end(), 0);
  return starts;
}

Starts Team::announce(const std::vector<size_t>& counts) {
  const size_t each = counts.size() / size_;
  Starts starts(counts.size() + 1);
  std::copy_n(&counts[rank_ * each], each, &starts[1 + rank_ * each]);
  const Starts ranks = one_each();
  const size_t bytes = each * sizeof(size_t);
  exchange([&](int to) { return part_of(reinterpret_cast<const char*>(counts.data()), ranks, to, bytes); },
           [&](int from) { return part_of(reinterpret_cast<char*>(&starts[1]), ranks, from, bytes); });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

Starts Team::stack(size_t count) {
  Starts starts(size_ + 1);
  gather_bytes(&count, &starts[1], one_each(), sizeof(size_t));
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

size_t Team::highest(size_t value) {
  const std::vector<size_t> all = gather(std::vector{value}, one_each());
  return *std::max_element(all.begin(), all.end());
}

void Team::lap(const std::string& step) {
  count("seconds_" + step, since_lap_.seconds());
  since_lap_ = {};
}

}  // namespace zf::across
