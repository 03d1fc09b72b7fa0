#pragma once

#include <memory>

#include "core/query/answer.h"
#include "store/database.h"

namespace hpcsched::store {

std::unique_ptr<HistorySource> HistoryIn(std::unique_ptr<Database> reader);

}  // namespace hpcsched::store
