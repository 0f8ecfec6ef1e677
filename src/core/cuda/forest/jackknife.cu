// The matrix product of forest/predict/jackknife.h. A block multiplies a tile of series by a tile of units, and keeps
// only the sums of the products' squares.
#include "cuda/forest/predict.h"
#include "cuda/watchdog.cuh"

namespace zf::cuda {
namespace {

constexpr uint32_t kTile = forest::TreeLines::kTile;
constexpr uint32_t kWords = kTile / 4;  // of a line, in one step
constexpr uint32_t kSide = 16;          // threads along each side of the tile
constexpr uint32_t kOwn = kTile / kSide;

struct Lines {
  const int32_t* words;
  size_t pitch;  // in words
};

// Word by word, so that a thread's four lines are adjacent. The padding spreads the writes over the banks.
using Staged = int32_t[kWords][kTile + kOwn];

__device__ __forceinline__ void stage(Staged& staged, Lines lines, size_t first_line, size_t first_word) {
#pragma unroll
  for (uint32_t line = threadIdx.x / kWords; line < kTile; line += kSide * kSide / kWords) {
    staged[threadIdx.x % kWords][line] =
        lines.words[(first_line + line) * lines.pitch + first_word + threadIdx.x % kWords];
  }
}

__global__ void __launch_bounds__(kSide* kSide)
    square_tiles(Lines series, Lines draws, uint32_t series_tiles, uint64_t* sums) {
  __shared__ Staged near_series;
  __shared__ Staged near_draws;
  const size_t first_series = size_t{blockIdx.x % series_tiles} * kTile;
  const size_t first_unit = size_t{blockIdx.x / series_tiles} * kTile;
  const uint32_t own_series = threadIdx.x / kSide * kOwn;
  const uint32_t own_units = threadIdx.x % kSide * kOwn;
  int32_t products[kOwn][kOwn] = {};
  for (size_t first_word = 0; first_word < series.pitch; first_word += kWords) {
    __syncthreads();
    stage(near_series, series, first_series, first_word);
    stage(near_draws, draws, first_unit, first_word);
    __syncthreads();
#pragma unroll
    for (uint32_t word = 0; word < kWords; ++word) {
#pragma unroll
      for (uint32_t cell = 0; cell < kOwn * kOwn; ++cell) {
        int32_t& product = products[cell / kOwn][cell % kOwn];
        product =
            __dp4a(near_series[word][own_series + cell / kOwn], near_draws[word][own_units + cell % kOwn], product);
      }
    }
  }
#pragma unroll
  for (uint32_t line = 0; line < kOwn; ++line) {
    uint64_t squares = 0;
#pragma unroll
    for (uint32_t unit = 0; unit < kOwn; ++unit) squares += int64_t{products[line][unit]} * products[line][unit];
    for (int step = kSide / 2; step > 0; step /= 2) squares += __shfl_xor_sync(kAllLanes, squares, step);
    if (own_units == 0) atomicAdd(as_atomic(&sums[first_series + own_series + line]), squares);
  }
}

// The most lines, up to `lines` and in whole tiles, that take no more than half the memory there is.
size_t lines_that_fit(size_t lines, size_t pitch) {
  while (lines > kTile && !can_allocate(2 * lines * (pitch + sizeof(uint64_t)))) lines = lines / kTile / 2 * kTile;
  return lines;
}

DeviceArray<int8_t> upload_lines(const forest::TreeLines& all, size_t first, size_t count) {
  return uploaded(Span<const int8_t>(all.line(first), count * all.pitch));
}

}  // namespace

void square_products(const forest::TreeLines& series, const forest::TreeLines& draws, Span<uint64_t> sums) {
  // Multiplications in one launch: the first is quick on any card, and the second short enough to be interrupted.
  constexpr size_t kQuickWork = size_t{1} << 36;
  constexpr size_t kMostWork = size_t{1} << 41;
  const auto words_of = [&](const DeviceArray<int8_t>& lines) {
    return Lines{reinterpret_cast<const int32_t*>(lines.data()), series.pitch / 4};
  };
  const size_t most_series = lines_that_fit(series.lines, series.pitch);
  const size_t work_per_tile = most_series * series.pitch * kTile;
  Pace pace(kQuickWork / work_per_tile);
  for (size_t first = 0; first < series.lines; first += most_series) {
    const size_t count = smaller(most_series, series.lines - first);
    const DeviceArray<int8_t> own_series = upload_lines(series, first, count);
    const auto own_sums = zeros<uint64_t>(count);
    const size_t most_units = lines_that_fit(draws.lines, draws.pitch);
    for (size_t unit = 0, tiles = 0; unit < draws.lines; unit += tiles * kTile) {
      tiles = smaller(smaller(most_units, draws.lines - unit) / kTile,
                      smaller(pace.most(), divide_up(kMostWork, work_per_tile)));
      const DeviceArray<int8_t> own_draws = upload_lines(draws, unit, tiles * kTile);
      launch(square_tiles, {static_cast<unsigned>(count / kTile * tiles), kSide * kSide}, words_of(own_series),
             words_of(own_draws), static_cast<uint32_t>(count / kTile), own_sums.data());
      synchronize();
      pace.finish(tiles);
    }
    const std::vector<uint64_t> found = to_host(own_sums.data(), count);
    for (size_t line = 0; line < count; ++line) sums[first + line] += found[line];
  }
}

}  // namespace zf::cuda
