// The way of some items to the ranks that they are meant for, and of answers back.
//
// Items are packed by destination and otherwise keep their order, and arrive in the order of their senders. What the
// ranks send in the order of their rows therefore arrives in the order of all rows.
#pragma once

#include "across/team.h"
#include "base/host_array.h"
#include "base/parallel.h"

namespace zf::across {

using Destination = uint16_t;
constexpr Destination kNowhere = 0xFFFF;

// Takes the page faults of fresh memory on all threads. MPI would take them on one.
void touch_pages(Context& context, void* data, size_t bytes);

template <class T>
HostArray<T> array_to_receive(Context& context, size_t count) {
  HostArray<T> array(count);
  touch_pages(context, array.data(), array.bytes());
  return array;
}

class Route {
 public:
  Route(Team& team, HostArray<Destination> destinations);

  template <class DestinationOf>
  Route(Team& team, size_t count, DestinationOf destination_of)
      : Route(team, listed(team.context(), count, destination_of)) {}

  size_t sent() const { return sent_.back(); }
  size_t received() const { return received_.back(); }
  const Starts& senders() const { return received_; }
  size_t chunks() const { return divide_up(destinations_.size(), kChunk); }

  // Calls body(item, place, chunk) with each item's place among the packed. One thread takes a chunk's items in order.
  template <class Body>
  void each(Body body) const {
    const size_t ranks = team_.size();
    parallel_for(team_.context(), destinations_.size(), kChunk, [&](size_t begin, size_t end, int) {
      const size_t chunk = begin / kChunk;
      const Destination* destinations = destinations_.data();
      std::vector<size_t> places(places_.data() + chunk * ranks, places_.data() + (chunk + 1) * ranks);
      for (size_t item = begin; item < end; ++item) {
        if (destinations[item] != kNowhere) body(item, places[destinations[item]]++, chunk);
      }
    });
  }

  // Move `width` values for each item: packed ones out to their destinations, or answers back to their packed places.
  template <class T>
  void forward(const T* packed, T* arrived, size_t width = 1) const {
    team_.exchange(packed, sent_, arrived, received_, width * sizeof(T));
  }
  template <class T>
  void backward(const T* answers, T* packed, size_t width = 1) const {
    team_.exchange(answers, received_, packed, sent_, width * sizeof(T));
  }

  // Sends value_of(item) for each item, and returns what arrives.
  template <class ValueOf>
  auto send(ValueOf value_of) const {
    using T = decltype(value_of(size_t{}));
    const HostArray<T> packed(sent());
    each([value_of, into = packed.data()](size_t item, size_t place, size_t) { into[place] = value_of(item); });
    HostArray<T> arrived = array_to_receive<T>(team_.context(), received());
    forward(packed.data(), arrived.data());
    return arrived;
  }

  // Sends the items' values in some columns, at `rows` unless that is null, into as many others.
  void send_columns(const std::vector<const double*>& columns, const uint32_t* rows,
                    const std::vector<double*>& arrived) const;

  // Answers each arrival with answer_to(arrival), and returns the answers to this rank's items.
  template <class AnswerTo>
  auto answer(AnswerTo answer_to) const {
    using T = decltype(answer_to(size_t{}));
    const HostArray<T> answers(received());
    for (size_t arrival = 0; arrival < received(); ++arrival) answers[arrival] = answer_to(arrival);
    const HostArray<T> packed(sent());
    backward(answers.data(), packed.data());
    HostArray<T> by_item(destinations_.size());
    each([&](size_t item, size_t place, size_t) { by_item[item] = packed[place]; });
    return by_item;
  }

 private:
  static constexpr size_t kChunk = size_t{1} << 18;

  template <class DestinationOf>
  static HostArray<Destination> listed(Context& context, size_t count, DestinationOf destination_of) {
    HostArray<Destination> destinations(count);
    parallel_each(context, count,
                  [&](size_t item) { destinations[item] = static_cast<Destination>(destination_of(item)); });
    return destinations;
  }

  Team& team_;
  HostArray<Destination> destinations_;
  std::vector<size_t> places_;  // By chunk and destination: where the first such item is packed.
  Starts sent_;
  Starts received_;
};

}  // namespace zf::across
