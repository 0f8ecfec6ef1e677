// Large arrays in host memory, counted so that a call can report its peak.
#pragma once

#include <atomic>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "base/span.h"
#include "base/system.h"

namespace zf {

// Bytes in use, and their peak since it was last reset.
class MemoryMeter {
 public:
  void add(size_t bytes) {
    const size_t now = used_ += bytes;
    for (size_t peak = peak_; peak < now && !peak_.compare_exchange_weak(peak, now);) {
    }
  }
  void remove(size_t bytes) { used_ -= bytes; }
  void reset_peak() { peak_ = used_.load(); }
  size_t used() const { return used_; }
  size_t peak() const { return peak_; }

 private:
  std::atomic<size_t> used_{0};
  std::atomic<size_t> peak_{0};
};

inline MemoryMeter host_meter;

// Owns host memory that is not initialised, so that the threads that fill it also take its page faults.
template <class T>
class HostArray {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  HostArray() = default;
  explicit HostArray(size_t size) : data_(static_cast<T*>(std::malloc(size * sizeof(T) + 1))), size_(size) {
    if (data_ == nullptr) {
      throw MemoryError("Cannot allocate " + format_bytes(static_cast<double>(bytes())) + " of working memory.");
    }
    advise_huge_pages(data_, bytes());
    host_meter.add(bytes());
  }
  HostArray(const HostArray&) = delete;
  HostArray& operator=(const HostArray&) = delete;
  HostArray(HostArray&& other) noexcept { *this = std::move(other); }
  HostArray& operator=(HostArray&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~HostArray() {
    host_meter.remove(bytes());
    std::free(data_);
  }

  T* data() const { return data_; }
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }
  T& operator[](size_t index) const { return data_[index]; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  Span<T> span() const { return {data_, size_}; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace zf
