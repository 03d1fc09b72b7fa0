// What sacctmgr manages, as documents. They are written as those of documents.h are.
#pragma once

#include <span>

#include "accounting/book.h"
#include "view/accounts/choice.h"
#include "view/json/documents.h"

namespace hpcsched::view {

struct AccountSource {
  const AccountsView& site;
  const accounting::AccountBook& book;  // Made from the site's records.
  const AccountChoice& choice;
  std::span<const NodeRow> nodes;  // For the cluster's record.
};

// Each returns the number of records.
size_t WriteAccounts(const AccountSource& source, DocumentTarget target);
size_t WriteUsers(const AccountSource& source, DocumentTarget target);
size_t WriteAssociations(const AccountSource& source, DocumentTarget target);
size_t WriteQos(const AccountSource& source, DocumentTarget target);
size_t WriteTres(const AccountSource& source, DocumentTarget target);
size_t WriteClusters(const AccountSource& source, DocumentTarget target);
// A job's WCKey is free text here, and no history of cloud instances is kept, so these two lists
// are empty.
size_t WriteWckeys(const AccountSource& source, DocumentTarget target);
size_t WriteInstances(const AccountSource& source, DocumentTarget target);
// All of them in one document.
void WriteAccountingConfig(const AccountSource& source, DocumentTarget target);

}  // namespace hpcsched::view
