// File names as text, without the compile time of <filesystem>.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace hpcsched {

// "/a/b" gives "/a" and "b"; "b" gives "." and "b".
absl::string_view DirName(absl::string_view path);
absl::string_view BaseName(absl::string_view path);

// `name` itself if it is absolute.
std::string JoinPath(absl::string_view folder, absl::string_view name);

// From the working directory, without "." parts or doubled slashes. Links and ".." stay.
std::string AbsolutePath(absl::string_view path);

bool PathExists(const std::string& path);
bool IsDirectory(const std::string& path);

}  // namespace hpcsched
