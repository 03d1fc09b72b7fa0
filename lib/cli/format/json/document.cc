#include "cli/format/document.h"

#include <string>
#include <utility>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "base/version.h"

namespace hpcsched::cli {
namespace {

using Json = nlohmann::json;

// All ASCII, so that no reader takes a character of a user's text for a line break. Bytes that are
// not UTF-8 become U+FFFD.
std::string DumpJson(const Json& value) {
  return value.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// Continues a line that is `depth` levels in. JSON's scalars and empty collections are YAML too.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the records that this program builds.
void AppendYaml(const Json& value, size_t depth, std::string& text) {
  if (!value.is_structured() || value.empty()) {
    absl::StrAppend(&text, " ", DumpJson(value));
    return;
  }
  for (const auto& item : value.items()) {
    absl::StrAppend(&text, "\n", std::string(2 * depth, ' '),
                    value.is_array() ? "-" : absl::StrCat(item.key(), ":"));
    AppendYaml(item.value(), depth + 1, text);
  }
}

Json Meta() {
  const std::vector<absl::string_view> parts = absl::StrSplit(kSlurmVersion, '.');
  Json meta;
  size_t part = 0;
  for (const char* name : {"major", "minor", "micro"}) {
    if (int number = 0; absl::SimpleAtoi(parts.at(part++), &number)) {
      meta["Slurm"]["version"][name] = number;
    }
  }
  meta["Slurm"]["release"] = std::string(kSlurmVersion);
  meta["plugin"]["type"] = "openapi/v0.0.38";
  meta["plugin"]["name"] = "hpcsched";
  meta["hpcsched"]["release"] = std::string(Version());
  return meta;
}

}  // namespace

class Document::Writer {
 public:
  Writer(DataSyntax syntax, absl::string_view key, Output& out, Shape shape)
      : json_(syntax == DataSyntax::kJson), list_(shape == Shape::kList), out_(out) {
    out_.Write(json_ ? "{\n  \"meta\":" : "meta:");
    Write(Meta(), 1);
    out_.Write(json_ ? absl::StrCat(",\n  \"errors\": [],\n  \"", key, "\":", list_ ? " [" : "")
                     : absl::StrCat("\nerrors: []\n", key, ":"));
  }

  Json& Add(absl::string_view key, Json value) {
    if (open_.empty()) return record_ = std::move(value);
    Json& parent = *open_.back();
    if (parent.is_array()) return parent.emplace_back(std::move(value));
    return parent[std::string(key)] = std::move(value);
  }

  void Open(absl::string_view key, Json empty) { open_.push_back(&Add(key, std::move(empty))); }

  void Close() {
    open_.pop_back();
    if (!open_.empty()) return;
    if (list_ && json_) out_.Write(records_ == 0 ? "\n   " : ",\n   ");
    if (list_ && !json_) out_.Write("\n  -");
    Write(record_, list_ ? 2 : 1);
    ++records_;
  }

  void Finish() {
    if (json_) out_.Write(list_ ? "\n  ]\n}" : "\n}");
    if (!json_ && records_ == 0) out_.Write(" []");
    out_.EndLine();
  }

 private:
  void Write(const Json& value, size_t depth) {
    std::string text;
    if (json_) {
      const std::string line_start = absl::StrCat("\n", std::string(2 * depth, ' '));
      text = absl::StrCat(" ", absl::StrReplaceAll(DumpJson(value), {{"\n", line_start}}));
    } else {
      AppendYaml(value, depth, text);
    }
    out_.Write(text);
  }

  bool json_;
  bool list_;
  Output& out_;
  Json record_;
  std::vector<Json*> open_;  // Into `record_`. Only the last one grows, so none of them moves.
  size_t records_ = 0;
};

Document::Document(DataSyntax syntax, absl::string_view key, Output& out, Shape shape)
    : writer_(std::make_unique<Writer>(syntax, key, out, shape)) {}

Document::~Document() = default;

Document& Document::Open(absl::string_view key) {
  writer_->Open(key, Json::object());
  return *this;
}

Document& Document::OpenList(absl::string_view key) {
  writer_->Open(key, Json::array());
  return *this;
}

Document& Document::Close() {
  writer_->Close();
  return *this;
}

Document& Document::Text(absl::string_view key, absl::string_view text) {
  writer_->Add(key, std::string(text));
  return *this;
}

Document& Document::Texts(absl::string_view key, std::span<const std::string> texts) {
  OpenList(key);
  for (const std::string& text : texts) Text({}, text);
  return Close();
}

Document& Document::Number(absl::string_view key, std::optional<int64_t> number) {
  writer_->Add(key, number ? Json(*number) : Json());
  return *this;
}

Document& Document::Real(absl::string_view key, double number) {
  writer_->Add(key, number);
  return *this;
}

Document& Document::Flag(absl::string_view key, bool flag) {
  writer_->Add(key, flag);
  return *this;
}

Document& Document::Moment(absl::string_view key, std::optional<absl::Time> moment) {
  const bool known = moment && *moment != absl::InfiniteFuture();
  return Number(key, known ? absl::ToUnixSeconds(*moment) : 0);
}

Document& Document::Minutes(absl::string_view key, std::optional<absl::Duration> duration) {
  if (!duration || *duration == absl::InfiniteDuration()) return Number(key, std::nullopt);
  return Number(key, absl::ToInt64Minutes(*duration));
}

void Document::Finish() { writer_->Finish(); }

}  // namespace hpcsched::cli
