#include "mpi/message_check.h"

namespace zf::mpi {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr size_t kBytesPerPage = 8;
constexpr size_t kBytesPerEnd = 256;

template <class Visit>
void each_sampled(size_t size, Visit visit) {
  const auto visit_run = [&](size_t first, size_t count) {
    for (size_t at = first; at < smaller(first + count, size); ++at) visit(at);
  };
  visit_run(0, kBytesPerEnd);
  for (size_t first = kPageBytes; first < size; first += kPageBytes) visit_run(first, kBytesPerPage);
  if (size > kBytesPerEnd) visit_run(size - kBytesPerEnd, kBytesPerEnd);
}

}  // namespace

// This is FNV-1a. The standard library's hash may differ between the machines of a job.
uint64_t message_digest(Span<const char> message) {
  uint64_t hash = 0xCBF29CE484222325;
  each_sampled(message.size(), [&](size_t at) { hash = (hash ^ static_cast<uint8_t>(message[at])) * 0x100000001B3; });
  return hash >> 11;
}

void mark_unfilled(Span<char> buffer) {
  each_sampled(buffer.size(), [&](size_t at) { buffer[at] = static_cast<char>(0xA5 + 37 * at); });
}

}  // namespace zf::mpi
