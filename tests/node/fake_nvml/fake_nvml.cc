// Two GPUs whose minor numbers run against their order. GPU n is near CPUs 2n and 2n+1.
#include <cstdio>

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

int nvmlDeviceGetMinorNumber(const unsigned* device, unsigned* minor) {
  *minor = 1 - *device;
  return 0;
}

int nvmlDeviceGetName(const unsigned* device, char* name, unsigned size) {
  return std::snprintf(name, size, "%s", *device == 0 ? "NVIDIA A100 80GB" : "NVIDIA L4") < 0 ? 1
                                                                                              : 0;
}

int nvmlDeviceGetCpuAffinity(const unsigned* device, unsigned words, unsigned long* mask) {
  if (words > 0) mask[0] = 3UL << (2 * *device);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
