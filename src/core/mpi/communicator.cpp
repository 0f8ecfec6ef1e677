#include "mpi/communicator.h"

#include <algorithm>

#include "base/error.h"

namespace zf::mpi {
namespace {

// MPI counts in 32 bits.
constexpr size_t kMessageBytes = size_t{1} << 30;

template <class T>
Span<T> message_at(Span<T> bytes, size_t first) {
  return first < bytes.size() ? bytes.slice(first, smaller(kMessageBytes, bytes.size() - first)) : Span<T>();
}

template <class T>
Span<T> part_of(T* bytes, const Starts& starts, int process, size_t item_bytes) {
  return {bytes + starts[process] * item_bytes, (starts[process + 1] - starts[process]) * item_bytes};
}

}  // namespace

int process_at(const Starts& starts, size_t index) {
  return static_cast<int>(std::upper_bound(starts.begin(), starts.end(), index) - starts.begin()) - 1;
}

Communicator::Communicator(Context& context, int process, int size, Transport transport)
    : context_(context), process_(process), size_(size), transport_(std::move(transport)) {
  if (size > kMostProcesses) throw InputError("There may be at most 32,767 ranks.");
}

Communicator::~Communicator() {
  if (device_ != kAutoDevice) context_.record.device = device_;
  // A process without points has used no device, and has a record all the same.
  if (context_.record.device == kAutoDevice) context_.record.device = kCpuDevice;
  context_.record.across = std::move(figures_);
}

void Communicator::exchange(const std::function<Span<const char>(int)>& part_for,
                            const std::function<Span<char>(int)>& place_for) {
  // At each step all processes send the same way round a ring, so every send meets its receive.
  std::vector<Swap> swaps;
  for (int step = 1; step < size_; ++step) {
    const int to = (process_ + step) % size_;
    const int from = (process_ + size_ - step) % size_;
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

void Communicator::gather_bytes(const void* own, void* all, const Starts& starts, size_t item_bytes) {
  const auto place_for = [&](int process) { return part_of(static_cast<char*>(all), starts, process, item_bytes); };
  const Span<char> part = place_for(process_);
  std::copy_n(static_cast<const char*>(own), part.size(), part.data());
  exchange([&](int) { return part; }, place_for);
}

Starts Communicator::one_each() const {
  Starts starts(size_ + 1);
  std::iota(starts.begin(), starts.end(), 0);
  return starts;
}

Starts Communicator::announce(const std::vector<size_t>& counts) {
  const size_t each = counts.size() / size_;
  Starts starts(counts.size() + 1);
  std::copy_n(&counts[process_ * each], each, &starts[1 + process_ * each]);
  const Starts processes = one_each();
  const size_t bytes = each * sizeof(size_t);
  exchange([&](int to) { return part_of(reinterpret_cast<const char*>(counts.data()), processes, to, bytes); },
           [&](int from) { return part_of(reinterpret_cast<char*>(&starts[1]), processes, from, bytes); });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

Starts Communicator::stack(size_t count) {
  Starts starts(size_ + 1);
  gather_bytes(&count, &starts[1], one_each(), sizeof(size_t));
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

size_t Communicator::highest(size_t value) {
  const std::vector<size_t> all = gather(std::vector{value}, one_each());
  return *std::max_element(all.begin(), all.end());
}

void Communicator::lap(const std::string& step) {
  count("seconds_" + step, since_lap_.seconds());
  since_lap_ = {};
}

}  // namespace zf::mpi
