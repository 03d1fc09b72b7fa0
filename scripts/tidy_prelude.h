// Included first when clang-tidy reads a file. Under C++20, Clang finds a comparison in Cap'n Proto
// 0.9's headers ambiguous, which g++ accepts; these declarations settle it.
#pragma once

namespace kj {
class StringPtr;
inline bool operator==(const char* a, const StringPtr& b);
inline bool operator!=(const char* a, const StringPtr& b);
}  // namespace kj
