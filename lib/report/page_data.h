#pragma once

#include <string>

#include "report/report.h"

namespace hpcsched::report {

// The JSON that page/model.js reads, with a column for each property of the jobs. It has no '<', so
// it cannot end the element that holds it.
void AppendPageData(const Report& report, std::string& json);

}  // namespace hpcsched::report
