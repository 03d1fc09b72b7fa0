// Cap'n Proto's headers, in a form that clang accepts as C++20.
#pragma once

#ifdef __clang__
#include <kj/string.h>

// Without these, C++20's reversed comparisons are ambiguous within capnp/blob.h of version 0.9.
namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return b == StringPtr(a); }
inline bool operator!=(const char* a, const StringPtr& b) { return !(b == StringPtr(a)); }
}  // namespace kj
#endif

#include <capnp/any.h>
#include <capnp/message.h>
#include <capnp/serialize.h>
