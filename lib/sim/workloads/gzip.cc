#include "sim/workloads/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace hpcsched::sim {

bool IsGzip(absl::string_view bytes) { return absl::StartsWith(bytes, "\x1f\x8b"); }

absl::StatusOr<std::string> Gunzip(absl::string_view bytes, size_t max_bytes) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  constexpr size_t kChunk = size_t{1} << 20;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) {
    return absl::ResourceExhaustedError("no memory to unpack it");
  }
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };

  // Logs shrink to about a fifth, and pages that are never written cost nothing.
  constexpr size_t kMostGuessed = size_t{256} << 20;
  std::string text;
  text.reserve(std::min(10 * bytes.size(), kMostGuessed) + kChunk);
  while (true) {
    const size_t offered = std::min(bytes.size(), kChunk);
    const size_t before = text.size();
    text.resize(before + kChunk);
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(&text[before]);
    stream.avail_out = kChunk;
    const int result = inflate(&stream, Z_NO_FLUSH);
    bytes.remove_prefix(offered - stream.avail_in);
    text.resize(text.size() - stream.avail_out);

    if (text.size() > max_bytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("it unpacks to more than ", max_bytes >> 20, " MiB"));
    }
    if (result == Z_STREAM_END) {
      // Tape and some transfers pad a file with zeros.
      if (bytes.find_first_not_of('\0') == absl::string_view::npos) return text;
      inflateReset(&stream);
    } else if (result == Z_BUF_ERROR) {
      return absl::DataLossError("the gzip data is cut off");
    } else if (result != Z_OK) {
      return absl::DataLossError(absl::StrCat("the gzip data is damaged: ",
                                              stream.msg != nullptr ? stream.msg : "unknown"));
    }
  }
}

}  // namespace hpcsched::sim
