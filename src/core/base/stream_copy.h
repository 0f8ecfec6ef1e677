// Copies whose whole cache lines go straight to memory, which spares reading what is overwritten. memcpy() does that
// only for far larger copies.
#pragma once

#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/portable.h"

namespace zf {

constexpr size_t kCacheLine = 64;

// Other threads and devices may not see the bytes until this thread has called end_streaming().
inline void stream_copy(void* destination, const void* source, size_t bytes) {
  char* to = static_cast<char*>(destination);
  const char* from = static_cast<const char*>(source);
  size_t done = 0;
#ifdef __SSE2__
  const size_t head = -reinterpret_cast<uintptr_t>(to) % kCacheLine;
  if (head + kCacheLine <= bytes) {
    if (head > 0) memcpy(to, from, head);
    const size_t end = bytes - (bytes - head) % kCacheLine;
    for (done = head; done < end; done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
    }
  }
#endif
  if (done < bytes) memcpy(to + done, from + done, bytes - done);
}

// Fetches the lines that stream_copy() will write only in part.
inline void prepare_stream_copy(const void* destination, size_t bytes) {
  const char* to = static_cast<const char*>(destination);
  if (reinterpret_cast<uintptr_t>(to) % kCacheLine != 0) __builtin_prefetch(to, 1);
  if (reinterpret_cast<uintptr_t>(to + bytes) % kCacheLine != 0) __builtin_prefetch(to + bytes - 1, 1);
}

inline void end_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace zf
