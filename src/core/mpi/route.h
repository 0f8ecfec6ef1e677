// A Route sends values for some items to the processes that those items are meant for, and brings answers back. All
// processes must make the same calls here, in the same order.
//
// Items keep their order, and arrive in the order of their senders. What the processes send in the order of their rows
// therefore arrives in the order of all rows.
//
// MPI copies on one thread, so items travel in slabs: the other threads pack or unpack one while the next is sent.
#pragma once

#include "base/host_array.h"
#include "base/parallel.h"
#include "mpi/communicator.h"

namespace zf::mpi {

using Destination = uint16_t;
constexpr Destination kNowhere = kMostProcesses;
// Added to a process, for Route::flagged_arrivals().
constexpr Destination kFlag = 0x8000;

class Route {
 public:
  Route(Communicator& world, HostArray<Destination> destinations);

  template <class DestinationOf>
  Route(Communicator& world, size_t count, DestinationOf destination_of)
      : Route(world, listed(world.context(), count, destination_of)) {}

  size_t sent() const { return sent_; }
  size_t received() const { return senders_.back(); }
  const Starts& senders() const { return senders_; }
  Destination destination(size_t item) const { return destinations_[item]; }

  // One thread takes a chunk's items, in order.
  size_t chunks() const { return divide_up(destinations_.size(), kChunk); }
  static size_t chunk_of(size_t item) { return item / kChunk; }

  // Sends value_of(item) for each item.
  template <class T, class ValueOf>
  void forward(T* arrived, ValueOf value_of) const {
    stream(Way::kOut, arrived, sizeof(T), [&](size_t chunk, const std::vector<char*>& starts) {
      walk<T>(chunk, starts, 1, [value_of](size_t item, T* place) { *place = value_of(item); });
    });
  }

  // Answers each arrival with `width` values, and calls take(item, values) with the answer to each item.
  template <class T, class Take>
  void backward(const T* answers, size_t width, Take take) const {
    stream(Way::kBack, const_cast<T*>(answers), width * sizeof(T),
           [&](size_t chunk, const std::vector<char*>& starts) { walk<const T>(chunk, starts, width, take); });
  }

  // As forward(), into an array of its own.
  template <class ValueOf>
  auto send(ValueOf value_of) const {
    HostArray<decltype(value_of(size_t{}))> arrived(received());
    forward(arrived.data(), value_of);
    return arrived;
  }

  // Sends the items' values in some columns, at `rows` unless that is null, into as many others.
  void send_columns(const std::vector<const double*>& columns, const uint32_t* rows,
                    const std::vector<double*>& arrived) const;

  // Answers each arrival with answer_to(arrival), and returns the answers to this process's items.
  template <class AnswerTo>
  auto answer(AnswerTo answer_to) const {
    using T = decltype(answer_to(size_t{}));
    const HostArray<T> answers(received());
    for (size_t arrival = 0; arrival < received(); ++arrival) answers[arrival] = answer_to(arrival);
    HostArray<T> by_item(destinations_.size());
    backward(answers.data(), 1, [&](size_t item, const T* value) { by_item[item] = *value; });
    return by_item;
  }

  // Where the items whose destination had kFlag arrive, ascending.
  HostArray<uint32_t> flagged_arrivals() const;

 private:
  static constexpr size_t kChunk = size_t{1} << 16;

  enum class Way : uint8_t { kOut, kBack };
  // Gets where each process's values of a chunk start.
  using Visit = std::function<void(size_t chunk, const std::vector<char*>& starts)>;
  struct Flagged {
    uint32_t destination;
    uint32_t place;  // Among this process's items for that destination.
  };
  class Stream;

  template <class DestinationOf>
  static HostArray<Destination> listed(Context& context, size_t count, DestinationOf destination_of) {
    HostArray<Destination> destinations(count);
    parallel_each(context, count,
                  [&](size_t item) { destinations[item] = static_cast<Destination>(destination_of(item)); });
    return destinations;
  }

  template <class T, class Body>
  void walk(size_t chunk, const std::vector<char*>& starts, size_t width, Body body) const {
    char* const* start_of = starts.data();
    const Destination* destinations = destinations_.data();
    const uint16_t* places = places_.data();
    for (size_t item = chunk * kChunk, end = smaller(item + kChunk, destinations_.size()); item < end; ++item) {
      const size_t process = destinations[item];
      if (process != kNowhere) body(item, reinterpret_cast<T*>(start_of[process]) + places[item] * width);
    }
  }

  void count_items();
  void stream(Way way, void* arrivals, size_t item_bytes, const Visit& visit) const;
  size_t first_chunk(size_t slab) const { return chunks() * slab / slabs_; }
  size_t items_before(size_t chunk, int process) const { return before_[chunk * world_.size() + process]; }

  Communicator& world_;
  HostArray<Destination> destinations_;
  // Of each item among those of its chunk and destination. With cursors, each store's address would wait for the last.
  HostArray<uint16_t> places_;
  std::vector<size_t> before_;  // By chunk and destination: the items in earlier chunks.
  std::vector<Flagged> flagged_;
  size_t sent_ = 0;
  size_t slabs_ = 1;  // The same on all processes.
  Starts arrivals_;   // By sender and slab.
  Starts senders_;
};

}  // namespace zf::mpi
