#include "view/json/resume_file.h"

#include <array>
#include <cstddef>

#include <nlohmann/json.hpp>

namespace hpcsched::view {

std::string ResumeFileText(const PowerCall& call) {
  using ResumeJson = nlohmann::ordered_json;
  constexpr std::array kBySharing = {"OK", "NO", "USER", "YES"};
  const auto or_null = [](const std::string& text) {
    return text.empty() ? ResumeJson() : ResumeJson(text);
  };
  ResumeJson jobs = ResumeJson::array();
  for (const ResumedJob& job : call.jobs) {
    jobs.push_back({{"extra", or_null(job.request->extra)},
                    {"features", or_null(job.request->resources.constraint)},
                    {"job_id", job.id.value()},
                    {"nodes", job.resumed},
                    {"nodes_alloc", job.allocated},
                    {"nodes_resume", job.resumed},
                    {"oversubscribe", kBySharing.at(static_cast<size_t>(job.sharing))},
                    {"partition", job.partition},
                    {"reservation", or_null(job.request->reservation)}});
  }
  const ResumeJson file = {
      {"all_nodes", call.node_list}, {"all_nodes_resume", call.node_list}, {"jobs", jobs}};
  return file.dump(-1, ' ', false, ResumeJson::error_handler_t::replace);
}

}  // namespace hpcsched::view
