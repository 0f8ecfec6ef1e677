// A view of elements that someone else owns, for host and device.
#pragma once

#include <vector>

#include "base/portable.h"

namespace zf {

template <class T>
class Span {
 public:
  Span() = default;
  ZF_HD Span(T* data, size_t size) : data_(data), size_(size) {}
  template <class U>
  ZF_HD Span(Span<U> other) : data_(other.data()), size_(other.size()) {}
  template <class U>
  Span(std::vector<U>& owner) : data_(owner.data()), size_(owner.size()) {}
  template <class U>
  Span(const std::vector<U>& owner) : data_(owner.data()), size_(owner.size()) {}

  ZF_HD T* data() const { return data_; }
  ZF_HD size_t size() const { return size_; }
  ZF_HD bool empty() const { return size_ == 0; }
  ZF_HD T& operator[](size_t index) const { return data_[index]; }
  ZF_HD T* begin() const { return data_; }
  ZF_HD T* end() const { return data_ + size_; }
  ZF_HD Span slice(size_t first, size_t count) const { return {data_ + first, count}; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace zf
