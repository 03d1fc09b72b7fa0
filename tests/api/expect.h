// The checks of the compatibility program, which uses nothing but the library.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace api {

void Expect(bool holds, const char* condition, const char* file, int line);
// Each word of `words` is among those of `text`.
void ExpectWords(const std::string& text, absl::string_view words, const char* file, int line);

// What a shell command prints.
std::string OutputOf(const std::string& command);

void CheckValues();
void CheckConfig();
void CheckPlanning();
void CheckSimulation();
// These two need the cluster of on_cluster.sh.
void CheckClient();
void CheckLaunch();

}  // namespace api

#define EXPECT(...) ::api::Expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define EXPECT_WORDS(text, words) ::api::ExpectWords(text, words, __FILE__, __LINE__)
