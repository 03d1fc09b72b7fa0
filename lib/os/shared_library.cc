#include "os/shared_library.h"

#include <dlfcn.h>

#include <utility>

#include <absl/strings/str_cat.h>

namespace hpcsched::os {

SharedLibrary::SharedLibrary(std::string file, void* handle)
    : file_(std::move(file)), handle_(handle) {}

absl::StatusOr<SharedLibrary> SharedLibrary::Open(std::string file, absl::string_view need,
                                                  SymbolScope scope) {
  void* handle =
      dlopen(file.c_str(), RTLD_LAZY | (scope == SymbolScope::kGlobal ? RTLD_GLOBAL : RTLD_LOCAL));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the text for each thread.
  if (handle == nullptr) return absl::FailedPreconditionError(absl::StrCat(need, ": ", dlerror()));
  return SharedLibrary(std::move(file), handle);
}

void* SharedLibrary::Address(const char* name) const { return dlsym(handle_, name); }

absl::Status SharedLibrary::CheckBound() const {
  if (!missing_) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(file_, " has no ", *missing_));
}

}  // namespace hpcsched::os
