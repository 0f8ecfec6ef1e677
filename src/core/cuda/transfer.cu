#include "cuda/transfer.cuh"

#include <array>
#include <map>
#include <mutex>

#include "base/parallel.h"
#include "base/stream_copy.h"
#include "base/system.h"

// cudaMemcpy moves pageable memory through one buffer on one thread, which also takes every page fault. Here each
// thread has a stream and two pinned buffers, and fills or empties one while the link moves the other.
namespace zf::cuda {

namespace {

constexpr size_t kBufferBytes = size_t{2} << 20;
constexpr size_t kSmallestPiece = size_t{256} << 10;
constexpr int kMaxChannels = 16;

struct Channel {
  cudaStream_t stream = nullptr;
  std::array<char*, 2> buffers{};
  std::array<cudaEvent_t, 2> moved{};

  void open() {
    if (buffers[0] != nullptr) return;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (cudaEvent_t& event : moved) check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    check(cudaMallocHost(buffers.data(), 2 * kBufferBytes));
    buffers[1] = buffers[0] + kBufferBytes;
  }

  void start(int side, const Copy& copy, cudaMemcpyKind direction) const {
    check(cudaMemcpyAsync(copy.to, copy.from, copy.bytes, direction, stream));
    check(cudaEventRecord(moved[side], stream));
  }

  void wait(int side) const { check(cudaEventSynchronize(moved[side])); }
};

std::array<Channel, kMaxChannels>& channels_of(int device) {
  static std::mutex mutex;
  static std::map<int, std::array<Channel, kMaxChannels>> channels;
  const std::lock_guard lock(mutex);
  return channels[device];
}

size_t total_bytes(const std::vector<Copy>& copies) {
  size_t bytes = 0;
  for (const Copy& copy : copies) bytes += copy.bytes;
  return bytes;
}

// A small copy is better left in the cache.
void copy_bytes(char* to, const char* from, size_t bytes) {
  if (bytes < kSmallestPiece) {
    memcpy(to, from, bytes);
  } else {
    stream_copy(to, from, bytes);
    end_streaming();
  }
}

// A run of device memory that fits one buffer, and the stretches of host memory that make it up.
struct Piece {
  char* device;
  size_t bytes;
  std::vector<Span<char>> host;
};

// The pieces of a transfer, handed out to its threads.
class Pieces {
 public:
  Pieces(const std::vector<Copy>& copies, bool to_device) {
    size_t size = kBufferBytes;
    // Smaller pieces keep more threads busy, but a download's threads then fault on the same huge pages.
    const size_t least_pieces = to_device ? 2 * kMaxChannels : kMaxChannels / 2;
    while (size > kSmallestPiece && size * least_pieces > total_bytes(copies)) size /= 2;
    for (const Copy& copy : copies) {
      char* to = static_cast<char*>(copy.to);
      char* from = const_cast<char*>(static_cast<const char*>(copy.from));
      add(to_device ? to : from, {to_device ? from : to, copy.bytes}, size);
    }
  }

  size_t count() const { return pieces_.size(); }

  const Piece* take() {
    const size_t index = next_++;
    return index < pieces_.size() ? &pieces_[index] : nullptr;
  }

 private:
  void add(char* device, Span<char> host, size_t size) {
    for (size_t done = 0; done < host.size();) {
      // Pieces end where huge pages do, so that no two threads wait on one page fault.
      const size_t bytes = smaller(host.size() - done, size - reinterpret_cast<uintptr_t>(&host[done]) % size);
      // Short columns that lie side by side in one device array travel together. CUDA refuses a copy that spans two.
      const bool joins = !pieces_.empty() && pieces_.back().device + pieces_.back().bytes == device + done &&
                         pieces_.back().bytes + bytes <= size && !starts_allocation(device + done);
      if (!joins) pieces_.push_back({device + done, 0, {}});
      pieces_.back().bytes += bytes;
      pieces_.back().host.push_back(host.slice(done, bytes));
      done += bytes;
    }
  }

  std::vector<Piece> pieces_;
  std::atomic<size_t> next_{0};
};

void send(Context& context, const Channel& channel, Pieces& pieces) {
  for (int side = 0; const Piece* piece = pieces.take(); side ^= 1) {
    context.poll();
    channel.wait(side);
    char* at = channel.buffers[side];
    for (const Span<char> part : piece->host) {
      copy_bytes(at, part.data(), part.size());
      at += part.size();
    }
    channel.start(side, {piece->device, channel.buffers[side], piece->bytes}, cudaMemcpyHostToDevice);
  }
  check(cudaStreamSynchronize(channel.stream));
}

void receive(Context& context, const Channel& channel, Pieces& pieces) {
  const auto request = [&](int side) {
    const Piece* piece = pieces.take();
    if (piece != nullptr)
      channel.start(side, {channel.buffers[side], piece->device, piece->bytes}, cudaMemcpyDeviceToHost);
    return piece;
  };
  const Piece* piece = request(0);
  for (int side = 0; piece != nullptr; side ^= 1) {
    context.poll();
    const Piece* following = request(side ^ 1);
    channel.wait(side);
    const char* at = channel.buffers[side];
    for (const Span<char> part : piece->host) {
      copy_bytes(part.data(), at, part.size());
      at += part.size();
    }
    piece = following;
  }
}

// Returns the seconds that the copies took.
double transfer(const std::vector<Copy>& copies, bool to_device) {
  const int device = Session::current().device();
  Context& context = Session::current().context();
  synchronize();
  const Stopwatch stopwatch;
  Pieces pieces(copies, to_device);
  // Waking a thread takes as long as copying a small piece.
  const size_t useful = smaller(pieces.count(), divide_up(total_bytes(copies), 2 * kSmallestPiece));
  auto& channels = channels_of(device);
  try {
    run_together(context, static_cast<int>(smaller<size_t>(useful, smaller(context.threads, kMaxChannels))),
                 [&](int member) {
                   check(cudaSetDevice(device));
                   channels[member].open();
                   (to_device ? send : receive)(context, channels[member], pieces);
                 });
  } catch (...) {
    // Copies under way must end before their memory is released.
    cudaDeviceSynchronize();
    throw;
  }
  return stopwatch.seconds();
}

}  // namespace

void upload(const std::vector<Copy>& copies) {
  Session::current().context().record.upload_seconds += transfer(copies, true);
}

void download(const std::vector<Copy>& copies) {
  Session::current().context().record.download_seconds += transfer(copies, false);
}

// A copy into pinned memory queues behind the kernels, so that one wait does for both.
void read_back(const Copy& copy) {
  Channel& channel = channels_of(Session::current().device())[0];
  channel.open();
  for (size_t done = 0; done < copy.bytes; done += kBufferBytes) {
    const size_t bytes = smaller(copy.bytes - done, kBufferBytes);
    check(
        cudaMemcpyAsync(channel.buffers[0], static_cast<const char*>(copy.from) + done, bytes, cudaMemcpyDeviceToHost));
    synchronize();
    memcpy(static_cast<char*>(copy.to) + done, channel.buffers[0], bytes);
  }
}

void prepare_download(const std::vector<Copy>& copies) {
  if (total_bytes(copies) < 4 * kBufferBytes) return;
  Context& context = Session::current().context();
  Pieces pieces(copies, false);
  std::atomic<bool> device_is_busy{true};
  Stopwatch since_device_ended;
  run_together(context, smaller(context.threads, kMaxChannels), [&](int member) {
    if (member == 0) {
      synchronize();
      device_is_busy = false;
      since_device_ended = {};
      return;
    }
    for (const Piece* piece = pieces.take(); piece != nullptr && device_is_busy; piece = pieces.take()) {
      context.poll();
      for (const Span<char> part : piece->host) touch_pages(part.data(), part.size());
    }
  });
  // Faults that outlast the kernels are the download's own, only taken early.
  context.record.download_seconds += since_device_ended.seconds();
}

}  // namespace zf::cuda
