// The parts of libpq that the store calls. They are loaded at run time, so that a cluster on SQLite
// needs neither libpq nor the two dozen libraries behind it.
#pragma once

#include <libpq-fe.h>

#include <absl/status/statusor.h>

namespace hpcsched::store {

struct Libpq {
  // It stays loaded until the process ends.
  static absl::StatusOr<Libpq> Load();

  decltype(&PQconninfoParse) parse_uri = nullptr;
  decltype(&PQconninfoFree) free_options = nullptr;
  decltype(&PQfreemem) free_memory = nullptr;
  decltype(&PQconnectdbParams) connect = nullptr;
  decltype(&PQfinish) finish = nullptr;
  decltype(&PQstatus) status = nullptr;
  decltype(&PQserverVersion) server_version = nullptr;
  decltype(&PQsetNoticeProcessor) set_notice_processor = nullptr;
  decltype(&PQerrorMessage) error_message = nullptr;
  decltype(&PQexec) execute = nullptr;
  decltype(&PQexecParams) execute_with_values = nullptr;
  decltype(&PQclear) clear = nullptr;
  decltype(&PQresultStatus) result_status = nullptr;
  decltype(&PQresultErrorField) error_field = nullptr;
  decltype(&PQntuples) row_count = nullptr;
  decltype(&PQnfields) column_count = nullptr;
  decltype(&PQftype) column_type = nullptr;
  decltype(&PQgetisnull) is_null = nullptr;
  decltype(&PQgetvalue) value = nullptr;
  decltype(&PQgetlength) length = nullptr;
};

}  // namespace hpcsched::store
