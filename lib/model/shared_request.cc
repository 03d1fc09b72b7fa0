#include "model/shared_request.h"

#include <algorithm>
#include <array>

namespace hpcsched {
namespace {

constexpr std::array kPackedTexts = {&JobRequest::name,
                                     &JobRequest::command,
                                     &JobRequest::submit_line,
                                     &JobRequest::working_directory,
                                     &JobRequest::submit_directory,
                                     &JobRequest::input,
                                     &JobRequest::output,
                                     &JobRequest::error,
                                     &JobRequest::comment,
                                     &JobRequest::extra,
                                     &JobRequest::dependency};

}  // namespace

std::optional<std::string> RequestTexts::TakeFrom(JobRequest& request) {
  size_t size = 0;
  for (const auto member : kPackedTexts) {
    if (std::ranges::count(request.*member, '\0') > 0) return std::nullopt;
    size += (request.*member).size();
  }
  if (size == 0) return std::nullopt;
  std::string packed;
  packed.reserve(size + kPackedTexts.size());
  for (const auto member : kPackedTexts) {
    std::string text;
    text.swap(request.*member);
    packed.append(text).push_back('\0');
  }
  return packed;
}

std::shared_ptr<const JobRequest> RequestTexts::JoinedWith(const JobRequest& bare) const {
  auto whole = std::make_shared<JobRequest>(bare);
  const char* next = packed_.c_str();
  for (const auto member : kPackedTexts) next += ((*whole).*member).assign(next).size() + 1;
  return whole;
}

const std::shared_ptr<const JobRequest>& RequestTexts::KeptWith(const JobRequest& bare) const {
  std::call_once(joined_, [&] { whole_ = JoinedWith(bare); });
  return whole_;
}

}  // namespace hpcsched
