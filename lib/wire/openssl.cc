#include "wire/openssl.h"

#include <dlfcn.h>

#include <absl/strings/str_cat.h>

namespace hpcsched::wire {
namespace {

absl::StatusOr<OpenSsl> BindOpenSsl() {
  void* handle = dlopen("libssl.so.3", RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the text for each thread.
    return absl::FailedPreconditionError(absl::StrCat("TCP needs OpenSSL 3: ", dlerror()));
  }
  OpenSsl library;
  const char* missing = nullptr;
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    if (function == nullptr) missing = name;
  };
// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): it needs each name as a string too.
#define HPCSCHED_OPENSSL_FIND(name) find(library.name, #name);
  HPCSCHED_OPENSSL_FUNCTIONS(HPCSCHED_OPENSSL_FIND)
#undef HPCSCHED_OPENSSL_FIND
  if (missing != nullptr) {
    return absl::FailedPreconditionError(absl::StrCat("libssl.so.3 has no ", missing));
  }
  // Its handler at exit would pull the library from under threads that still run.
  if (library.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) != 1) {
    return absl::InternalError("cannot start OpenSSL: " + library.TakeError());
  }
  return library;
}

}  // namespace

std::string OpenSsl::TakeError() const {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason == nullptr ? "no reason given" : reason;
}

absl::StatusOr<const OpenSsl*> LoadOpenSsl() {
  static const absl::StatusOr<OpenSsl> kLibrary = BindOpenSsl();
  if (!kLibrary.ok()) return kLibrary.status();
  return &*kLibrary;
}

}  // namespace hpcsched::wire
