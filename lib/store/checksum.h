// CRC-32C (Castagnoli), as in iSCSI and ext4.
#pragma once

#include <cstdint>

#include <absl/strings/string_view.h>

namespace hpcsched::store {

// With the processor's instruction, if it has one.
uint32_t Crc32c(absl::string_view bytes);
// The same on any processor.
uint32_t PortableCrc32c(absl::string_view bytes);

}  // namespace hpcsched::store
