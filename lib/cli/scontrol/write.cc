// `scontrol write batch_script` and `scontrol write config`.
#include <unistd.h>

#include <cstdlib>
#include <string>

#include <absl/strings/str_cat.h>

#include "base/moment.h"
#include "base/path.h"
#include "base/printable.h"
#include "base/text_file.h"
#include "cli/scontrol/control.h"
#include "cli/views/config_text.h"

namespace hpcsched::cli::views {
namespace {

int WriteBatchScript(Control& control, Words words) {
  View& view = control.view;
  if (words.empty()) return view.Complain("too few arguments for keyword:write");
  constexpr absl::string_view kFailure = "job script retrieval failed";
  const absl::StatusOr<JobSelector> job = ParseJobSelector(words.front());
  if (!job.ok()) return view.Complain(absl::StrCat(kFailure, ": Invalid job id specified"));
  const absl::StatusOr<ScriptText> script = view.Ask(ScriptQuery{.job = *job});
  if (!script.ok()) return control.Complain(kFailure, AsDenial(script.status()));
  if (script->text.empty())
    return view.Complain(absl::StrCat(kFailure, ": Job script not specified"));

  const std::string file =
      words.size() > 1 ? words[1] : absl::StrCat("slurm-", job->id.value(), ".sh");
  if (file == "-") {
    view.out.Write(isatty(STDOUT_FILENO) != 0 ? PrintableLines(script->text) : script->text);
    return 0;
  }
  // The controller shows a script to its owner and administrators alone.
  if (const absl::Status written = WriteIntoFile(file, script->text, 0600); !written.ok()) {
    return view.Fail(written);
  }
  view.out.Line(absl::StrCat("batch script for job ", job->id.value(), " written to ", file));
  return 0;
}

int WriteConfig(Control& control, Words words) {
  View& view = control.view;
  const absl::StatusOr<ClusterView> cluster =
      view.Ask(ClusterQuery{.nodes = true, .partitions = true, .config = true});
  if (!cluster.ok()) return control.Complain("slurm_load_ctl_conf error", cluster.status());
  const std::string when = FormatMoment(cluster->now, view.display.zone());
  const std::string text =
      absl::StrCat("# The configuration in use at ", when, "\n", ConfigText(*cluster));

  const char* place = std::getenv("SLURM_CONF_OUT");
  std::string stem = place != nullptr ? std::string(place) : cluster->config_path;
  if (IsDirectory(stem)) absl::StrAppend(&stem, "/slurm.conf");
  const std::string file = words.empty() ? absl::StrCat(stem, ".", when) : words.front();
  if (const absl::Status written = WriteIntoFile(file, text); !written.ok())
    return view.Fail(written);
  view.out.Line(absl::StrCat("Slurm config saved to ", file));
  return 0;
}

}  // namespace

int Write(Control& control, Words words) {
  if (Abbreviates(words.front(), "batch_script", 5))
    return WriteBatchScript(control, words.subspan(1));
  if (Abbreviates(words.front(), "config", 6)) return WriteConfig(control, words.subspan(1));
  return control.view.Complain(absl::StrCat("invalid write argument:", words.front()));
}

}  // namespace hpcsched::cli::views
