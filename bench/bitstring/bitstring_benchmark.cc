// Bitstring beside Slurm's bitstring, where that is installed, and each vector kernel beside the
// portable one. The ratios come last. HPCSCHED_LIBSLURM names another libslurmfull.so.
#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <benchmark/benchmark.h>

#include "base/bit_kernels.h"
#include "base/check.h"
#include "hpcsched/bitstring.h"

namespace hpcsched {
namespace {

constexpr size_t kSizes[] = {4096, 131'072};

// Operands that make each operation do its full work: no early exit before the middle.
struct Operands {
  explicit Operands(size_t size) : half(size), late(size) {
    std::mt19937 random(1);
    for (size_t bit = 0; bit < size; ++bit) half.Assign(bit, random() % 2 == 0);
    other_half = ~half;
    superset = half;
    superset.SetRange(0, size / 2);
    late.SetRange(size / 2, size);
  }

  Bitstring half;
  Bitstring other_half;
  Bitstring superset;
  Bitstring late;
};

std::string CaseName(absl::string_view operation, size_t size, absl::string_view by) {
  return absl::StrCat(operation, "/", size, "/", by);
}

template <typename Work>
void AddCase(const std::string& name, const Work& work) {
  benchmark::RegisterBenchmark(name.c_str(), [work](benchmark::State& state) {
    for (auto _ : state) benchmark::DoNotOptimize(work());
  });
}

void AddOwnCases(size_t size) {
  const auto in = std::make_shared<Operands>(size);
  const auto name = [size](const char* operation) { return CaseName(operation, size, "hpcsched"); };
  AddCase(name("and"), [in] { return &(in->half &= in->superset); });
  AddCase(name("overlap"), [in] { return in->half.Overlaps(in->other_half); });
  AddCase(name("count"), [in] { return in->half.Count(); });
  AddCase(name("find_first"), [in] { return in->late.FindFirst().value_or(0); });
  AddCase(name("subset"), [in] { return in->half.IsSubsetOf(in->superset); });
  AddCase(name("pick"), [in, size] { return in->half.Pick(size / 4).has_value(); });
}

void AddKernelCases(size_t size, const BitKernels* kernels) {
  const auto in = std::make_shared<Operands>(size);
  const size_t words = in->half.words().size();
  const uint64_t* half = in->half.words().data();
  const auto target = std::make_shared<std::vector<uint64_t>>(half, half + words);
  const auto name = [&](const char* operation) { return CaseName(operation, size, kernels->name); };
  AddCase(name("and"), [=] {
    kernels->apply_and(target->data(), in->superset.words().data(), words);
    return target->data();
  });
  AddCase(name("overlap"),
          [=] { return kernels->find_and(half, in->other_half.words().data(), words); });
  AddCase(name("count"), [=] { return kernels->count(in->half.words().data(), nullptr, words); });
  AddCase(name("find_first"),
          [=] { return kernels->find(in->late.words().data(), nullptr, words); });
  AddCase(name("subset"),
          [=] { return kernels->find_and_not(half, in->superset.words().data(), words); });
}

void* OpenSlurm() {
  const char* named = std::getenv("HPCSCHED_LIBSLURM");
  glob_t found{};
  void* library = nullptr;
  if (glob(named != nullptr ? named : "/usr/lib/*/slurm-wlm/libslurmfull.so", 0, nullptr, &found) ==
      0) {
    library = dlopen(found.gl_pathv[0], RTLD_LAZY);
  }
  globfree(&found);
  return library;
}

template <typename Signature>
Signature* SlurmFunction(void* library, const char* name) {
  void* address = dlsym(library, name);
  HPCSCHED_CHECK(address != nullptr, name);
  return reinterpret_cast<Signature*>(address);
}

void AddSlurmCases(size_t size, void* library) {
  const auto allocate = SlurmFunction<void*(int64_t)>(library, "slurm_bit_alloc");
  // Since Slurm 22.05 it takes the address of the pointer.
  const auto release = [free = SlurmFunction<void(void**)>(library, "slurm_bit_free")](void* bits) {
    free(&bits);
  };
  const auto set = SlurmFunction<void(void*, int64_t)>(library, "slurm_bit_set");
  const auto apply_and = SlurmFunction<void(void*, void*)>(library, "slurm_bit_and");
  const auto overlap = SlurmFunction<int(void*, void*)>(library, "slurm_bit_overlap_any");
  const auto count = SlurmFunction<int(void*)>(library, "slurm_bit_set_count");
  const auto first = SlurmFunction<int(void*)>(library, "slurm_bit_ffs");
  const auto subset = SlurmFunction<int(void*, void*)>(library, "slurm_bit_super_set");
  const auto pick = SlurmFunction<void*(void*, int64_t)>(library, "slurm_bit_pick_cnt");
  const auto convert = [&](const Bitstring& bits) {
    std::shared_ptr<void> copy(allocate(static_cast<int64_t>(size)), release);
    for (const size_t bit : bits) set(copy.get(), static_cast<int64_t>(bit));
    return copy;
  };
  const Operands in(size);
  const std::shared_ptr<void> half = convert(in.half);
  const std::shared_ptr<void> other_half = convert(in.other_half);
  const std::shared_ptr<void> superset = convert(in.superset);
  const std::shared_ptr<void> late = convert(in.late);
  // Both sides have to be doing the same thing.
  HPCSCHED_CHECK(std::cmp_equal(count(half.get()), in.half.Count()) &&
                 std::cmp_equal(first(late.get()), size / 2) &&
                 overlap(half.get(), other_half.get()) == 0 &&
                 subset(half.get(), superset.get()) == 1);

  const auto name = [size](const char* operation) { return CaseName(operation, size, "slurm"); };
  AddCase(name("and"), [=] {
    apply_and(half.get(), superset.get());
    return half.get();
  });
  AddCase(name("overlap"), [=] { return overlap(half.get(), other_half.get()); });
  AddCase(name("count"), [=] { return count(half.get()); });
  AddCase(name("find_first"), [=] { return first(late.get()); });
  AddCase(name("subset"), [=] { return subset(half.get(), superset.get()); });
  AddCase(name("pick"), [=] {
    release(pick(half.get(), static_cast<int64_t>(size / 4)));
    return true;
  });
}

class RatioReporter : public benchmark::ConsoleReporter {
 public:
  RatioReporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    ConsoleReporter::ReportRuns(runs);
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Aggregate && run.aggregate_name != "median") continue;
      const std::string& name = run.run_name.function_name;
      const size_t slash = name.rfind('/');
      times_[name.substr(slash + 1)][name.substr(0, slash)] = run.GetAdjustedCPUTime();
    }
  }

  void Finalize() override {
    Compare("hpcsched", "slurm");
    for (const BitKernels* kernels : SupportedBitKernels()) {
      if (kernels->name != "portable") Compare(std::string(kernels->name), "portable");
    }
  }

 private:
  void Compare(const std::string& fast, const std::string& slow) {
    std::vector<double> ratios;
    double log_sum = 0;
    for (const auto& [name, time] : times_[fast]) {
      if (!times_[slow].contains(name)) continue;
      ratios.push_back(times_[slow][name] / time);
      log_sum += std::log(ratios.back());
    }
    if (ratios.empty()) return;
    GetOutputStream() << absl::StrFormat(
        "%s is %.1f times as fast as %s (geometric mean of %d cases; from %.1f to %.1f)\n", fast,
        std::exp(log_sum / static_cast<double>(ratios.size())), slow, ratios.size(),
        std::ranges::min(ratios), std::ranges::max(ratios));
  }

  // By implementation, then by case.
  std::map<std::string, std::map<std::string, double>> times_;
};

}  // namespace
}  // namespace hpcsched

int main(int argc, char** argv) {
  const bool as_console = std::none_of(argv, argv + argc, [](absl::string_view word) {
    return absl::StartsWith(word, "--benchmark_format");
  });
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  void* slurm = hpcsched::OpenSlurm();
  benchmark::AddCustomContext("slurm", slurm != nullptr ? "installed" : "not installed");
  for (const size_t size : hpcsched::kSizes) {
    hpcsched::AddOwnCases(size);
    if (slurm != nullptr) hpcsched::AddSlurmCases(size, slurm);
    for (const auto* kernels : hpcsched::SupportedBitKernels())
      hpcsched::AddKernelCases(size, kernels);
  }
  hpcsched::RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(as_console ? &reporter : nullptr);
  benchmark::Shutdown();
  return 0;
}
