// Two GPUs whose minor numbers run against their order. GPU n is near CPUs 2n and 2n+1.
#include <cstdio>

namespace {

unsigned IndexOf(const void* device) { return *static_cast<const unsigned*>(device); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the library's.
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 2;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  static unsigned devices[] = {0, 1};
  *device = &devices[index];
  return 0;
}

int nvmlDeviceGetMinorNumber(void* device, unsigned* minor) {
  *minor = 1 - IndexOf(device);
  return 0;
}

int nvmlDeviceGetName(void* device, char* name, unsigned size) {
  const char* model = IndexOf(device) == 0 ? "NVIDIA A100 80GB" : "NVIDIA L4";
  return std::snprintf(name, size, "%s", model) < 0 ? 1 : 0;
}

int nvmlDeviceGetCpuAffinity(void* device, unsigned words, unsigned long* mask) {
  if (words > 0) mask[0] = 3UL << (2 * IndexOf(device));
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
