#pragma once

#include <string>

#include <absl/strings/str_cat.h>
#include <absl/strings/string_view.h>
#include <gtest/gtest.h>

#include "base/text_file.h"
#include "os/file.h"

namespace hpcsched::os {

// A private folder that is removed with all it holds.
class ScratchFolder {
 public:
  ScratchFolder() : path_(MakeTemporaryDirectory("hpcsched-test.").value()) {}
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { EXPECT_TRUE(RemoveTree(path_).ok()); }

  const std::string& path() const { return path_; }
  std::string Path(absl::string_view name) const { return absl::StrCat(path_, "/", name); }
  std::string Read(absl::string_view name) const {
    return hpcsched::ReadFile(Path(name), 1 << 20).value_or("");
  }

  // Writes an executable shell script, and returns its path.
  std::string Script(absl::string_view name, absl::string_view body) const {
    EXPECT_TRUE(
        hpcsched::WriteFile(Path(name), absl::StrCat("#!/bin/sh\n", body, "\n"), 0755).ok());
    return Path(name);
  }

 private:
  std::string path_;
};

}  // namespace hpcsched::os
