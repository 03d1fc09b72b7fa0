#include "cli/views/view.h"

#include <iterator>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"

namespace hpcsched::cli::views {

absl::StatusOr<JobList> View::AskJobs(JobsQuery query) {
  ASSIGN_OR_RETURN(JobList list, Ask<JobList>(query));
  while (list.more) {
    query.after = list.more;
    ASSIGN_OR_RETURN(JobList page, Ask<JobList>(query));
    list.jobs.insert(list.jobs.end(), std::make_move_iterator(page.jobs.begin()),
                     std::make_move_iterator(page.jobs.end()));
    list.more = page.more;
  }
  return list;
}

int View::Complain(absl::string_view message) {
  out.Flush().IgnoreError();  // It is reported when the command ends.
  std::string text;
  for (const absl::string_view line : absl::StrSplit(message, '\n')) {
    absl::StrAppend(&text, Printable(line), "\n");
  }
  console.Plain(text);
  return 1;
}

int View::Fail(const absl::Status& status) {
  out.Flush().IgnoreError();
  return console.Fail(status);
}

int Repeat(std::optional<int> seconds, View& view, absl::FunctionRef<int()> show) {
  while (true) {
    const int status = show();
    if (status != 0 || !seconds) return status;
    view.out.EndLine();
    if (!view.out.Flush().ok()) return 1;
    absl::SleepFor(absl::Seconds(*seconds));
  }
}

}  // namespace hpcsched::cli::views
