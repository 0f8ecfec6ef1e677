// The matrix product of forest/predict/jackknife.h on the CPU.
#include <array>
#include <mutex>

#include "base/parallel.h"
#include "cpu/forest/predict.h"
#include "cpu/simd.h"

namespace zf::cpu {
namespace {

using forest::TreeLines;

constexpr size_t kLinesAtOnce = 4;
using Products = std::array<int32_t, kLinesAtOnce>;

// The dot products of a series with some adjacent lines of draws.
Products plain_products(const int8_t* series, const int8_t* draws, size_t pitch) {
  Products products{};
  for (size_t line = 0; line < kLinesAtOnce; ++line) {
    for (size_t first = 0; first < pitch; first += TreeLines::kTile) {
      // A loop of fixed length is one that compilers turn into vector instructions.
      int32_t sum = 0;
      for (size_t tree = 0; tree < TreeLines::kTile; ++tree)
        sum += series[first + tree] * draws[line * pitch + first + tree];
      products[line] += sum;
    }
  }
  return products;
}

#ifdef ZF_X86_SIMD
// Draws are not negative, and two products of bytes below 128 in size fit 16 bits.
ZF_TARGET_AVX2 inline __m256i add_products(__m256i sums, const int8_t* draws, __m256i series) {
  const __m256i pairs = _mm256_maddubs_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(draws)), series);
  return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

ZF_TARGET_AVX2 Products vector_products(const int8_t* series, const int8_t* draws, size_t pitch) {
  __m256i first = _mm256_setzero_si256(), second = first, third = first, fourth = first;
  for (size_t tree = 0; tree < pitch; tree += sizeof(__m256i)) {
    const __m256i own = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(series + tree));
    first = add_products(first, draws + tree, own);
    second = add_products(second, draws + pitch + tree, own);
    third = add_products(third, draws + 2 * pitch + tree, own);
    fourth = add_products(fourth, draws + 3 * pitch + tree, own);
  }
  const __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(first, second), _mm256_hadd_epi32(third, fourth));
  Products products;
  _mm_storeu_si128(reinterpret_cast<__m128i*>(products.data()),
                   _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
  return products;
}
#else
constexpr auto vector_products = plain_products;
#endif

}  // namespace

void square_products(Context& context, const TreeLines& series, const TreeLines& draws, Span<uint64_t> sums) {
  // A piece's series stay in the cache while its draws stream by.
  constexpr size_t kSeries = 32;
  constexpr size_t kUnits = 2048;
  const auto products_of = simd_level() == Simd::kBaseline ? plain_products : vector_products;
  const size_t across = series.lines / kSeries;
  std::mutex mutex;
  parallel_for(context, across * divide_up(draws.lines, kUnits), 1, [&](size_t piece, size_t, int) {
    const size_t first_series = piece % across * kSeries;
    const size_t first_unit = piece / across * kUnits;
    std::array<uint64_t, kSeries> own{};
    for (size_t unit = first_unit; unit < smaller(first_unit + kUnits, draws.lines); unit += kLinesAtOnce) {
      for (size_t line = 0; line < kSeries; ++line) {
        for (const int64_t product : products_of(series.line(first_series + line), draws.line(unit), draws.pitch)) {
          own[line] += product * product;
        }
      }
    }
    const std::lock_guard lock(mutex);
    for (size_t line = 0; line < kSeries; ++line) sums[first_series + line] += own[line];
  });
}

}  // namespace zf::cpu
