// What the site's filters changed in a submission, and how a rerun gets back to what was submitted.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "model/job.h"
#include "protocol/requests.h"
#include "view/jobs/request_field.h"

namespace hpcsched::view {

// For each component, null if nothing changed. Only a batch job can be rerun, so others have none.
std::vector<std::shared_ptr<const FilterEdits>> FilterEditsOf(const SubmitRequest& sent,
                                                              std::span<const JobRequest> filtered,
                                                              const BatchScript* script);
// What an update sets is the owner's choice from then on.
std::shared_ptr<const FilterEdits> WithoutUpdated(FilterEdits edits,
                                                  const UpdateJobRequest& update);

// With the members that share its key.
void CopyField(const RequestField& field, const JobRequest& from, JobRequest& to);
void UndoFilterEdits(const FilterEdits& edits, JobRequest& request);
BatchScript WithoutInsertions(const FilterEdits& edits, BatchScript script);

}  // namespace hpcsched::view
