// For job.R: billions of random numbers and a digest of groups, each a function of the row's number among all ranks.
#define R_NO_REMAP
#include <Rinternals.h>

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace {

// SplitMix64.
uint64_t mix(uint64_t bits) {
  bits *= 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
  return bits ^ bits >> 31;
}

template <class Body>
void in_parallel(uint64_t count, int threads, Body body) {
  std::vector<std::thread> team(threads);
  for (int at = 0; at < threads; ++at) team[at] = std::thread(body, count * at / threads, count * (at + 1) / threads);
  for (std::thread& thread : team) thread.join();
}

}  // namespace

// Points in the unit cube: the `rows` that follow the first `before`.
extern "C" SEXP uniform_rows(SEXP before, SEXP rows, SEXP threads) {
  const auto first = static_cast<uint64_t>(Rf_asReal(before));
  const uint64_t count = Rf_asInteger(rows);
  SEXP points = PROTECT(Rf_allocMatrix(REALSXP, static_cast<int>(count), 3));
  double* cells = REAL(points);
#ifdef __linux__
  madvise(reinterpret_cast<char*>(cells) - reinterpret_cast<uintptr_t>(cells) % 4096, 24 * count, MADV_HUGEPAGE);
#endif
  in_parallel(count, Rf_asInteger(threads), [=](uint64_t begin, uint64_t end) {
    for (uint64_t axis = 0; axis < 3; ++axis) {
      for (uint64_t row = begin; row < end; ++row) {
        cells[axis * count + row] = static_cast<double>(mix(3 * (first + row) + axis + 1) >> 11) * 0x1p-53;
      }
    }
  });
  UNPROTECT(1);
  return points;
}

// A sum modulo 2^44 over the cells of an integer column, so the ranks' digests add up to one process's.
extern "C" SEXP digest_cells(SEXP before, SEXP column, SEXP threads) {
  const auto first = static_cast<uint64_t>(Rf_asReal(before));
  const int* cells = INTEGER(column);
  std::atomic<uint64_t> total{0};
  in_parallel(Rf_xlength(column), Rf_asInteger(threads), [&](uint64_t begin, uint64_t end) {
    uint64_t sum = 0;
    for (uint64_t cell = begin; cell < end; ++cell) sum += mix(mix(first + cell) + static_cast<uint32_t>(cells[cell]));
    total += sum;
  });
  return Rf_ScalarReal(static_cast<double>(total % (1ULL << 44)));
}
