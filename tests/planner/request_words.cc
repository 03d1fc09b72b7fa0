#include "planner/request_words.h"

#include <map>
#include <optional>
#include <string>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/check.h"

namespace hpcsched::test {
namespace {

int NumberFrom(absl::string_view text) {
  int number = 0;
  HPCSCHED_CHECK(absl::SimpleAtoi(text, &number), "not a number: ", text);
  return number;
}

// "[NAME:][TYPE:]COUNT"
GresRequest GresFrom(absl::string_view text, GresScope scope, bool named) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  return {.name = named ? parts.front() : "gpu",
          .type = parts.size() == (named ? 3U : 2U) ? parts[parts.size() - 2] : "",
          .count = NumberFrom(parts.back()),
          .scope = scope};
}

bool ReadResource(const std::string& key, const std::string& value, Resources& resources) {
  const std::map<std::string, std::optional<int>*> counts = {
      {"ntasks", &resources.tasks},
      {"cpus-per-task", &resources.cpus_per_task},
      {"ntasks-per-node", &resources.tasks_per_node},
      {"ntasks-per-socket", &resources.tasks_per_socket},
      {"ntasks-per-core", &resources.tasks_per_core},
      {"ntasks-per-gpu", &resources.tasks_per_gpu},
      {"cpus-per-gpu", &resources.cpus_per_gpu},
      {"mincpus", &resources.min_cpus_per_node},
      {"sockets-per-node", &resources.sockets_per_node},
      {"threads-per-core", &resources.threads_per_core}};
  const std::map<std::string, std::optional<Megabytes>*> sizes = {
      {"mem", &resources.memory_per_node},
      {"mem-per-cpu", &resources.memory_per_cpu},
      {"mem-per-gpu", &resources.memory_per_gpu}};
  const std::map<std::string, std::string*> texts = {{"nodelist", &resources.required_nodes},
                                                     {"exclude", &resources.excluded_nodes},
                                                     {"constraint", &resources.constraint}};
  const std::map<std::string, GresScope> scopes = {{"gres", GresScope::kNode},
                                                   {"gpus", GresScope::kJob},
                                                   {"gpus-per-socket", GresScope::kSocket},
                                                   {"gpus-per-task", GresScope::kTask}};
  if (counts.contains(key)) {
    *counts.at(key) = NumberFrom(value);
  } else if (sizes.contains(key)) {
    *sizes.at(key) = Megabytes(NumberFrom(value));
  } else if (texts.contains(key)) {
    *texts.at(key) = value;
  } else if (scopes.contains(key)) {
    resources.gres.push_back(GresFrom(value, scopes.at(key), key == "gres"));
  } else if (key == "nodes") {
    const std::vector<std::string> range = absl::StrSplit(value, '-');
    resources.min_nodes = NumberFrom(range.front());
    resources.max_nodes = NumberFrom(range.back());
  } else {
    return false;
  }
  return true;
}

void ReadWord(const std::string& key, const std::string& value, absl::Time epoch,
              JobRequest& request) {
  const auto minutes = [&value] { return absl::Minutes(NumberFrom(value)); };
  const std::map<std::string, bool*> flags = {{"contiguous", &request.contiguous},
                                              {"spread-job", &request.spread},
                                              {"use-min-nodes", &request.use_min_nodes},
                                              {"hold", &request.hold}};
  const std::map<std::string, std::string*> texts = {{"prefer", &request.preferred_features},
                                                     {"reservation", &request.reservation},
                                                     {"array", &request.array},
                                                     {"dependency", &request.dependency},
                                                     {"account", &request.account},
                                                     {"qos", &request.qos}};
  if (flags.contains(key)) {
    *flags.at(key) = true;
  } else if (texts.contains(key)) {
    *texts.at(key) = value;
  } else if (key == "time") {
    request.time_limit = minutes();
  } else if (key == "time-min") {
    request.min_time_limit = minutes();
  } else if (key == "begin") {
    request.begin = epoch + minutes();
  } else if (key == "deadline") {
    request.deadline = epoch + minutes();
  } else if (key == "exclusive") {
    request.sharing = value == "user" ? Sharing::kExclusiveUser : Sharing::kExclusive;
    request.exclusive_topo = value == "topo";
  } else if (key == "segment") {
    request.segment_size = NumberFrom(value);
  } else if (key == "oversubscribe") {
    request.sharing = Sharing::kOversubscribe;
  } else if (key == "no-requeue") {
    request.requeue = false;
  } else if (key == "partition") {
    request.partitions = absl::StrSplit(value, ',');
  } else if (key == "switches") {
    request.max_switches = NumberFrom(value);
  } else if (key == "priority") {
    request.priority = NumberFrom(value);
  } else if (key == "licenses") {
    const GresRequest named = GresFrom(value, GresScope::kJob, true);
    request.licenses.push_back({named.name, named.count});
  } else {
    HPCSCHED_CHECK(ReadResource(key, value, request.resources), "an unknown word: ", key);
  }
}

}  // namespace

JobRequest RequestFrom(absl::string_view words, absl::Time epoch) {
  JobRequest request;
  for (const absl::string_view word : absl::StrSplit(words, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> option =
        absl::StrSplit(word, absl::MaxSplits('=', 1));
    ReadWord(option.first, option.second, epoch, request);
  }
  return request;
}

std::vector<JobRequest> ComponentsFrom(absl::string_view words, absl::Time epoch) {
  std::vector<JobRequest> components;
  for (const absl::string_view part : absl::StrSplit(words, " : ")) {
    components.push_back(RequestFrom(part, epoch));
  }
  return components;
}

}  // namespace hpcsched::test
