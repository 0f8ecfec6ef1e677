// The processes that share one call. Every process must make the same calls here, in the same order.
#pragma once

#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/span.h"

namespace zf::mpi {

constexpr int kMostProcesses = 0x7FFF;

// One send and one receive, made at once. Either may be empty.
struct Swap {
  int to;
  Span<const char> outgoing;
  int from;
  Span<char> incoming;
};

// Makes the swaps in order, or throws on every process if one has failed since the last time. Nothing can fail once
// data moves, so no process is left waiting.
using Transport = std::function<void(const std::vector<Swap>&)>;

// Where each process's part of an array starts, and the array's length.
using Starts = std::vector<size_t>;

// The process whose part holds `index`.
int process_at(const Starts& starts, size_t index);

class Communicator {
 public:
  Communicator(Context& context, int process, int size, Transport transport);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  Context& context() const { return context_; }
  int process() const { return process_; }
  int size() const { return size_; }

  // Sends each other process its part, and receives theirs in their places.
  void exchange(const std::function<Span<const char>(int)>& part_for, const std::function<Span<char>(int)>& place_for);

  // Tells each process the sizes of the parts that it will get, and stacks those told to this one. `counts` has equally
  // many for each process.
  Starts announce(const std::vector<size_t>& counts);

  // The counts of all processes, as the parts of one array.
  Starts stack(size_t count);

  // All processes' values, in process order.
  template <class T>
  std::vector<T> gather(const std::vector<T>& own, const Starts& starts) {
    std::vector<T> all(starts.back());
    gather_bytes(own.data(), all.data(), starts, sizeof(T));
    return all;
  }
  template <class T>
  std::vector<T> gather(const std::vector<T>& own) {
    return gather(own, stack(own.size()));
  }

  size_t highest(size_t value);

  // Adds to a figure of the call's record. lap() adds the seconds since the last lap.
  void count(const std::string& figure, double amount) { figures_[figure] += amount; }
  void lap(const std::string& step);
  // Makes the device of the last search the one on record. The small searches that follow may take another.
  void keep_device() { device_ = context_.record.device; }

 private:
  Starts one_each() const;
  void gather_bytes(const void* own, void* all, const Starts& starts, size_t item_bytes);

  Context& context_;
  int process_;
  int size_;
  Transport transport_;
  std::map<std::string, double> figures_;
  Stopwatch since_lap_;
  int device_ = kAutoDevice;
};

}  // namespace zf::mpi
