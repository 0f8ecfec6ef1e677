#include "api/points.h"

#include "api/dispatch.h"
#include "api/points_cost.h"
#include "cpu/spatial/backend.h"
#include "cpu/spatial/engine.h"
#include "cuda/spatial/engine.h"
#include "pieces/engine.h"
#include "spatial/queries/pair_lists.h"

namespace zf::api {
namespace {

// Under "auto", pieces smaller than this are slower than the CPU.
constexpr size_t kSmallestUsefulPiece = 100000;

[[maybe_unused]] void refuse_for_memory([[maybe_unused]] const std::string& what_for, [[maybe_unused]] size_t whole) {
  if constexpr (kWithCuda) {
    throw MemoryError("The GPU has too little memory" + what_for + ": " +
                      format_bytes(static_cast<double>(cuda::available_bytes())) +
                      " is free or allowed, and the whole takes " + format_bytes(static_cast<double>(whole)) +
                      ". Free some, raise options(zforest.gpu_memory), or use device = \"cpu\".");
  }
}

[[maybe_unused]] void run_on_gpu(Context& context, const SpatialJob& job,
                                 const std::function<void(spatial::Engine&)>& work) {
  if constexpr (kWithCuda) {
    const auto engine = cuda::spatial_engine(context);
    const Footprint footprint = footprint_of(job, gpu_profile(cuda::Session::current().device()));
    const size_t unbuilt = unbuilt_count(job, *engine, cuda::Session::current().device());
    const size_t worked = job.task == SpatialTask::kFriends ? job.points.count : unbuilt;
    const size_t results = footprint.result * job.asking().count - footprint.spared;
    const size_t whole = footprint.tree * unbuilt + larger(footprint.work * worked, results);
    try {
      if (cuda::can_allocate(whole)) return work(*engine);
    } catch (const MemoryError&) {
      if (job.needs_spanning_tree()) throw;
    }
    if (job.needs_spanning_tree()) refuse_for_memory(" for a spanning tree, which cannot be made in pieces", whole);
    // Two trees meet in every search but that for friends. The pairs within a radius get half of the memory.
    const size_t bytes = cuda::available_bytes() / (job.task == SpatialTask::kWithin ? 2 : 1);
    const size_t trees = job.task == SpatialTask::kFriends ? 1 : 2;
    constexpr size_t kPadding = 128;
    const size_t fitting = bytes / (trees * footprint.tree + larger(footprint.work, footprint.result));
    const size_t capacity = fitting - smaller(fitting, kPadding);
    if (capacity < (context.device == kAutoDevice ? kSmallestUsefulPiece : kPadding / 4)) {
      refuse_for_memory(", even for pieces of this job", whole);
    }
    work(*pieces::engine_in_pieces(context, *engine, {capacity, bytes / 32}));
  }
}

}  // namespace

void run_spatial(Context& context, const SpatialJob& job, const std::function<void(spatial::Engine&)>& work) {
  dispatch(
      context, context.device == kAutoDevice ? cost_of(context, job) : Cost{},
      [&] { work(*cpu::spatial_engine(context)); }, [&] { run_on_gpu(context, job, work); });
}

void find_nearest(Context& context, const spatial::Subjects& subjects, const spatial::NearestRequest& request) {
  run_spatial(context, {SpatialTask::kNearest, subjects.points, subjects.queries, request.k},
              [&](spatial::Engine& engine) { engine.nearest(subjects, request); });
}

void reduce(Context& context, const spatial::Subjects& subjects, const spatial::Reduction& reduction) {
  run_spatial(context,
              {SpatialTask::kReduce, subjects.points, subjects.queries, reduction.k, reduction.radii, &reduction},
              [&](spatial::Engine& engine) { engine.reduce(subjects, reduction); });
}

void find_vectors(Context& context, const spatial::Subjects& subjects, const spatial::PairColumns& pairs,
                  size_t count) {
  if (count == 0) return;
  const Stopwatch stopwatch;
  cpu::SpatialBackend host(context);
  spatial::Displacements(host, subjects)
      .write(pairs.from, count / subjects.query_count(), pairs.to, count, pairs.vector);
  context.record.compute_seconds += stopwatch.seconds();
}

}  // namespace zf::api
