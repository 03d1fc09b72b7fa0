#include "model/step.h"

#include <algorithm>

namespace hpcsched {

void Accumulate(Usage& total, const Usage& part) {
  total.user_cpu += part.user_cpu;
  total.system_cpu += part.system_cpu;
  total.total_rss_bytes += part.total_rss_bytes;
  total.read_bytes += part.read_bytes;
  total.written_bytes += part.written_bytes;
  total.page_faults += part.page_faults;
  total.peak_virtual_bytes = std::max(total.peak_virtual_bytes, part.peak_virtual_bytes);
  if (part.peak_rss_bytes > total.peak_rss_bytes) {
    total.peak_rss_bytes = part.peak_rss_bytes;
    total.peak_rss_task = part.peak_rss_task;
    total.peak_rss_node = part.peak_rss_node;
  }
}

}  // namespace hpcsched
