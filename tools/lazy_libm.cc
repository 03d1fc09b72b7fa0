// Loading libm is a tenth of a command's start-up, and only rare paths call it. So the commands
// link these instead, which load it on first use. A function that is missing here merely has the
// linker take libm after all.
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <cstdio>
#include <cstdlib>

namespace {

void* FindInLibm(const char* name) {
  void* library = dlopen(LIBM_SO, RTLD_LAZY);
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  if (function != nullptr) return function;
  static_cast<void>(std::fputs("fatal: cannot load " LIBM_SO "\n", stderr));
  std::abort();
}

}  // namespace

// Hidden, so that libraries which are loaded later get the real ones.
// NOLINTBEGIN(*-macro-parentheses, readability-identifier-naming)
#define FORWARD_TO_LIBM(Result, name, parameters, arguments)                        \
  extern "C" [[gnu::visibility("hidden")]] Result name parameters noexcept {        \
    static auto* const real = reinterpret_cast<decltype(&name)>(FindInLibm(#name)); \
    return real arguments;                                                          \
  }

FORWARD_TO_LIBM(double, ceil, (double x), (x))
FORWARD_TO_LIBM(double, cos, (double x), (x))
FORWARD_TO_LIBM(double, exp, (double x), (x))
FORWARD_TO_LIBM(double, exp2, (double x), (x))
FORWARD_TO_LIBM(double, expm1, (double x), (x))
FORWARD_TO_LIBM(double, floor, (double x), (x))
FORWARD_TO_LIBM(double, fmod, (double x, double y), (x, y))
FORWARD_TO_LIBM(long long, llround, (double x), (x))  // NOLINT(google-runtime-int)
FORWARD_TO_LIBM(double, log, (double x), (x))
FORWARD_TO_LIBM(double, log2, (double x), (x))
FORWARD_TO_LIBM(double, nan, (const char* tag), (tag))
FORWARD_TO_LIBM(float, nanf, (const char* tag), (tag))
FORWARD_TO_LIBM(double, pow, (double x, double y), (x, y))
FORWARD_TO_LIBM(double, round, (double x), (x))
FORWARD_TO_LIBM(double, sqrt, (double x), (x))
// NOLINTEND(*-macro-parentheses, readability-identifier-naming)
