#include <cstring>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "cli/scontrol/control.h"

namespace hpcsched::cli::views {
namespace {

// Slurm's numbers for the refusals that can be met here too.
constexpr std::pair<int, absl::string_view> kSlurmErrors[] = {
    {2000, "Invalid partition name specified"},
    {2002, "Access/permission denied"},
    {2005, "More processors requested than permitted"},
    {2006, "Node count specification invalid"},
    {2014, "Requested node configuration is not available"},
    {2015, "Requested partition configuration not available now"},
    {2016, "Requested nodes are busy"},
    {2017, "Invalid job id specified"},
    {2018, "Invalid node name specified"},
    {2021, "Job/step already completing or completed"},
    {2038, "Job dependency problem"},
};

}  // namespace

int ExplainErrorNumber(Control& control, Words words) {
  int number = 0;
  if (!absl::SimpleAtoi(words.front(), &number)) {
    return control.view.Complain(absl::StrCat("Invalid error number: ", words.front()));
  }
  absl::string_view text = std::strerror(number);
  for (const auto& [known, meaning] : kSlurmErrors) {
    if (known == number) text = meaning;
  }
  control.view.out.Line(text);
  return 0;
}

}  // namespace hpcsched::cli::views
