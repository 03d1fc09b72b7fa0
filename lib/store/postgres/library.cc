#include "store/postgres/library.h"

#include <dlfcn.h>

#include <absl/strings/str_cat.h>

namespace hpcsched::store {

absl::StatusOr<Libpq> Libpq::Load() {
  void* handle = dlopen("libpq.so.5", RTLD_LAZY);
  if (handle == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("a store in PostgreSQL needs libpq (Debian's libpq5): ", dlerror()));
  }
  const char* missing = nullptr;
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    if (function == nullptr) missing = name;
  };
  Libpq pq;
  find(pq.parse_uri, "PQconninfoParse");
  find(pq.free_options, "PQconninfoFree");
  find(pq.free_memory, "PQfreemem");
  find(pq.connect, "PQconnectdbParams");
  find(pq.finish, "PQfinish");
  find(pq.status, "PQstatus");
  find(pq.server_version, "PQserverVersion");
  find(pq.set_notice_processor, "PQsetNoticeProcessor");
  find(pq.error_message, "PQerrorMessage");
  find(pq.execute, "PQexec");
  find(pq.execute_with_values, "PQexecParams");
  find(pq.clear, "PQclear");
  find(pq.result_status, "PQresultStatus");
  find(pq.error_field, "PQresultErrorField");
  find(pq.row_count, "PQntuples");
  find(pq.column_count, "PQnfields");
  find(pq.column_type, "PQftype");
  find(pq.is_null, "PQgetisnull");
  find(pq.value, "PQgetvalue");
  find(pq.length, "PQgetlength");
  if (missing == nullptr) return pq;
  return absl::FailedPreconditionError(absl::StrCat("libpq has no ", missing));
}

}  // namespace hpcsched::store
