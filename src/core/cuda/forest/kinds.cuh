// The kinds of fit that the split kernels are compiled for.
//
// All are made from the same code: a kind's narrow() changes no value, but tells the compiler what holds for its fits,
// which then drops the branches and the registers that only other fits need. Three general kinds serve every target
// between them, and the commonest fits have kinds of their own.
#pragma once

#include "forest/grow/growth.h"

namespace zf::cuda {

// `code` itself, as a choice among the targets of some forms alone.
template <forest::Form kOne, forest::Form kOther = kOne, uint32_t kCode = 0>
__device__ __forceinline__ uint32_t among_forms(uint32_t code, uint32_t chosen = forest::kTargets) {
  if constexpr (kCode == forest::kTargets) {
    return chosen;
  } else {
    constexpr forest::Form kForm = forest::TargetAt<kCode>::kForm;
    const bool is_own = (kForm == kOne || kForm == kOther) && (chosen == forest::kTargets || code == kCode);
    return among_forms<kOne, kOther, kCode + 1>(code, is_own ? kCode : chosen);
  }
}

// Any target that has Form::values, or any that has a label or one value. One kind for both makes the second a seventh
// slower.
template <bool kSeveral>
struct General {
  static constexpr bool kIsPlain = false;
  static constexpr bool kMayCopyRanks = kSeveral;
  static constexpr bool kRelabels = false;

  __device__ __forceinline__ static forest::Training narrow(forest::Training training) {
    uint32_t& target = training.response.target;
    target = kSeveral ? among_forms<forest::Form::values>(target)
                      : among_forms<forest::Form::label, forest::Form::value>(target);
    if (!kSeveral) return training;
    training.response.output_stride = 1;
    training.scoring.criterion = forest::Criterion::mse;
    return training;
  }
};

// Any target that has Form::relabelled.
struct Relabelled {
  static constexpr bool kIsPlain = false;
  static constexpr bool kMayCopyRanks = false;
  static constexpr bool kRelabels = true;

  __device__ __forceinline__ static forest::Training narrow(forest::Training training) {
    training.response.target = among_forms<forest::Form::relabelled>(training.response.target);
    training.response.output_stride = 1;
    training.scoring.criterion = forest::Criterion::mse;
    return training;
  }
};

// One target without weights, by its plain criterion, and with classes that fit the bits of a word.
template <uint32_t kCode>
struct Plain {
  using Target = forest::TargetAt<kCode>;
  static constexpr bool kIsPlain = true;
  static constexpr bool kMayCopyRanks = true;
  static constexpr bool kRelabels = false;

  __device__ __forceinline__ static forest::Training narrow(forest::Training training) {
    forest::Response& response = training.response;
    response.target = kCode;
    response.weights = {};
    training.scoring.criterion = Target::kPlainCriterion;
    if (Target::kForm == forest::Form::label) response.outputs = (response.outputs - 1) % 32 + 1;
    if (Target::kForm == forest::Form::value) response.outputs = 1;
    return training;
  }
};

// Returns use(the fit's kind).
template <uint32_t kCode = 0, class Use>
auto with_kind(const forest::Training& training, const Use& use) {
  if constexpr (kCode == forest::kTargets) {
    if (training.relabels()) return use(Relabelled{});
    return training.form() == forest::Form::values ? use(General<true>{}) : use(General<false>{});
  } else {
    if constexpr (forest::TargetAt<kCode>::kOwnKernels) {
      const bool fits = training.response.target == kCode && training.is_plain() && training.labels() <= 32;
      if (fits) return use(Plain<kCode>{});
    }
    return with_kind<kCode + 1>(training, use);
  }
}

}  // namespace zf::cuda
