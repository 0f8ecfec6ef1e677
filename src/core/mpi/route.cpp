#include "mpi/route.h"

#include <algorithm>
#include <array>

namespace zf::mpi {
namespace {

// The first slab has nothing to overlap with, and each costs a round of waiting for the slowest process.
constexpr size_t kMostSlabs = 16;
constexpr size_t kLeastChunksPerSlab = 4;

}  // namespace

// One passage of values along a route. Slabs take turns in two buffers, and a process's items for itself skip them.
class Route::Stream {
 public:
  Stream(const Route& route, Way way, char* arrivals, size_t item_bytes)
      : route_(route), world_(route.world_), way_(way), arrivals_(arrivals), item_bytes_(item_bytes) {
    size_t most = 0;
    for (size_t slab = 0; slab < route.slabs_; ++slab) {
      Starts& starts = packed_starts_.emplace_back(1, 0);
      for (int process = 0; process < world_.size(); ++process) {
        const size_t items = route.items_before(route.first_chunk(slab + 1), process) -
                             route.items_before(route.first_chunk(slab), process);
        starts.push_back(starts.back() + (process == world_.process() ? 0 : items * item_bytes));
      }
      most = larger(most, starts.back());
    }
    for (HostArray<char>& buffer : buffers_) buffer = HostArray<char>(most);
  }

  void exchange(size_t slab) const {
    const auto packed = [&](int process) { return packed_part(slab, process); };
    const auto arrived = [&](int process) { return arrived_part(slab, process); };
    if (way_ == Way::kOut) {
      world_.exchange(packed, arrived);
    } else {
      world_.exchange(arrived, packed);
    }
  }

  // A slab's tasks: on the way out the pages of each sender's part, and then its chunks.
  size_t tasks(size_t slab) const { return page_tasks() + route_.first_chunk(slab + 1) - route_.first_chunk(slab); }

  void run(size_t slab, size_t task, const Visit& visit) const {
    if (task < page_tasks()) {
      // Touching the pages here spreads their faults over our threads. MPI would take them all on its one.
      const Span<char> part = arrived_part(slab, static_cast<int>(task));
      if (static_cast<int>(task) != world_.process()) touch_pages(part.data(), part.size());
      return;
    }
    const size_t first = route_.first_chunk(slab);
    const size_t chunk = first + task - page_tasks();
    std::vector<char*> starts(world_.size());
    for (int process = 0; process < world_.size(); ++process) {
      const Span<char> part = process == world_.process() ? arrived_part(slab, process) : packed_part(slab, process);
      starts[process] =
          part.data() + (route_.items_before(chunk, process) - route_.items_before(first, process)) * item_bytes_;
    }
    visit(chunk, starts);
  }

 private:
  size_t page_tasks() const { return way_ == Way::kOut ? world_.size() : 0; }

  Span<char> packed_part(size_t slab, int process) const {
    const Starts& starts = packed_starts_[slab];
    return buffers_[slab % 2].span().slice(starts[process], starts[process + 1] - starts[process]);
  }

  Span<char> arrived_part(size_t slab, int process) const {
    const size_t* starts = &route_.arrivals_[process * route_.slabs_ + slab];
    return {arrivals_ + starts[0] * item_bytes_, (starts[1] - starts[0]) * item_bytes_};
  }

  const Route& route_;
  Communicator& world_;
  Way way_;
  char* arrivals_;
  size_t item_bytes_;
  std::vector<Starts> packed_starts_;  // In bytes, for each slab.
  std::array<HostArray<char>, 2> buffers_;
};

Route::Route(Communicator& world, HostArray<Destination> destinations)
    : world_(world),
      destinations_(std::move(destinations)),
      places_(destinations_.size()),
      before_((chunks() + 1) * world.size()) {
  count_items();
  slabs_ = std::clamp<size_t>(world.highest(chunks()) / kLeastChunksPerSlab, 1, kMostSlabs);
  std::vector<size_t> counts;
  for (int process = 0; process < world.size(); ++process) {
    for (size_t slab = 0; slab < slabs_; ++slab) {
      counts.push_back(items_before(first_chunk(slab + 1), process) - items_before(first_chunk(slab), process));
    }
    sent_ += items_before(chunks(), process);
  }
  arrivals_ = world.announce(counts);
  for (size_t at = 0; at < arrivals_.size(); at += slabs_) senders_.push_back(arrivals_[at]);
}

// Also moves the flags from the destinations to their list.
void Route::count_items() {
  const size_t processes = world_.size();
  std::vector<std::vector<Flagged>> flagged(chunks());
  parallel_for(world_.context(), destinations_.size(), kChunk, [&](size_t begin, size_t end, int) {
    std::vector<uint32_t> counts(processes);
    Destination* destinations = destinations_.data();
    uint16_t* places = places_.data();
    for (size_t item = begin; item < end; ++item) {
      Destination destination = destinations[item];
      if (destination == kNowhere) continue;
      if (destination >= kFlag) {
        destinations[item] = destination -= kFlag;
        flagged[chunk_of(begin)].push_back({destination, counts[destination]});
      }
      places[item] = static_cast<uint16_t>(counts[destination]++);
    }
    std::copy(counts.begin(), counts.end(), &before_[(chunk_of(begin) + 1) * processes]);
  });
  for (size_t at = processes; at < before_.size(); ++at) before_[at] += before_[at - processes];
  for (size_t chunk = 0; chunk < chunks(); ++chunk) {
    for (const Flagged item : flagged[chunk]) {
      const size_t place = items_before(chunk, static_cast<int>(item.destination)) + item.place;
      flagged_.push_back({item.destination, static_cast<uint32_t>(place)});
    }
  }
}

HostArray<uint32_t> Route::flagged_arrivals() const {
  const Route route(world_, flagged_.size(), [&](size_t at) { return flagged_[at].destination; });
  HostArray<uint32_t> arrivals = route.send([&](size_t at) { return flagged_[at].place; });
  for (int sender = 0; sender < world_.size(); ++sender) {
    for (size_t at = route.senders_[sender]; at < route.senders_[sender + 1]; ++at) arrivals[at] += senders_[sender];
  }
  return arrivals;
}

void Route::stream(Way way, void* arrivals, size_t item_bytes, const Visit& visit) const {
  Context& context = world_.context();
  const Stream stream(*this, way, static_cast<char*>(arrivals), item_bytes);
  for (size_t step = 0; step <= slabs_; ++step) {
    // At either end one of these is past the last slab, or wraps round to be.
    const size_t sent = way == Way::kOut ? step - 1 : step;
    const size_t visited = way == Way::kOut ? step : step - 1;
    const size_t tasks = visited < slabs_ ? stream.tasks(visited) : 0;
    std::atomic<size_t> next{0};
    // Member 0 is the calling thread, which alone may use the transport.
    run_together(context, static_cast<int>(smaller<size_t>(context.threads, tasks + 1)), [&](int member) {
      if (member == 0 && sent < slabs_) stream.exchange(sent);
      for (size_t task = next++; task < tasks; task = next++) {
        context.poll();
        stream.run(visited, task, visit);
      }
    });
  }
}

void Route::send_columns(const std::vector<const double*>& columns, const uint32_t* rows,
                         const std::vector<double*>& arrived) const {
  for (size_t column = 0; column < columns.size(); ++column) {
    const double* from = columns[column];
    if (rows == nullptr) {
      forward(arrived[column], [from](size_t item) { return from[item]; });
    } else {
      forward(arrived[column], [from, rows](size_t item) { return from[rows[item]]; });
    }
  }
}

}  // namespace zf::mpi
