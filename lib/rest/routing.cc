#include "rest/routing.h"

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "rest/api/envelope.h"
#include "rest/endpoints/handlers.h"

namespace hpcsched::rest {
namespace {

constexpr unsigned kHttpNotFound = 404;
constexpr unsigned kHttpMethodNotAllowed = 405;

struct Endpoint {
  absl::string_view method;
  absl::string_view path;  // Without the version. It may end in "{}".
  absl::Status (*handle)(ApiCall&) = nullptr;
  absl::string_view list;     // That even a refusal has.
  absl::string_view why_not;  // For one without a handler.
};

constexpr Endpoint Lacking(absl::string_view method, absl::string_view path,
                           absl::string_view why) {
  return {.method = method, .path = path, .why_not = why};
}

constexpr absl::string_view kOneCluster =
    "a controller keeps the accounts of its own cluster alone";
constexpr absl::string_view kWckeysAreLabels = "a wckey is only a label";

// The first that fits counts.
constexpr auto kEndpoints = std::to_array<Endpoint>({
    {"GET", "slurm/ping", GetPing, "pings"},
    {"GET", "slurm/diag", GetStatistics},
    {"GET", "slurm/licenses", GetLicenses, "licenses"},
    {"GET", "slurm/shares", GetShares},
    {"GET", "slurm/reconfigure", Reconfigure},
    {"GET", "slurm/jobs", GetJobs, "jobs"},
    {"DELETE", "slurm/jobs", SignalJobs, "status"},
    {"GET", "slurm/jobs/state", GetJobStates, "jobs"},
    {"POST", "slurm/job/submit", SubmitJob},
    {"POST", "slurm/job/allocate", AllocateJob},
    {"GET", "slurm/job/{}", GetJobs, "jobs"},
    {"POST", "slurm/job/{}", UpdateJob},
    {"DELETE", "slurm/job/{}", SignalJob, "status"},
    {"GET", "slurm/resources/{}", GetJobResources, "nodes"},
    {"GET", "slurm/nodes", GetNodes, "nodes"},
    {"POST", "slurm/nodes", UpdateNodes},
    {"GET", "slurm/node/{}", GetNodes, "nodes"},
    {"POST", "slurm/node/{}", UpdateNodes},
    {"DELETE", "slurm/node/{}", DeleteNodes},
    {"POST", "slurm/new/node", CreateNodes},
    {"GET", "slurm/partitions", GetPartitions, "partitions"},
    {"GET", "slurm/partition/{}", GetPartitions, "partitions"},
    {"GET", "slurm/reservations", GetReservations, "reservations"},
    {"POST", "slurm/reservations", PostReservations, "reservations"},
    {"POST", "slurm/reservation", PostReservation, "reservations"},
    {"GET", "slurm/reservation/{}", GetReservations, "reservations"},
    {"DELETE", "slurm/reservation/{}", DeleteReservation},

    {"GET", "slurmdb/ping", GetStorePing, "pings"},
    {"GET", "slurmdb/diag", GetStoreStatistics},
    {"GET", "slurmdb/config", GetAccountingConfig},
    Lacking("POST", "slurmdb/config", "post qos, accounts, users and associations in turn"),
    {"GET", "slurmdb/jobs", GetHistory, "jobs"},
    {"POST", "slurmdb/jobs", AmendJobs, "results"},
    {"GET", "slurmdb/job/{}", GetHistory, "jobs"},
    {"POST", "slurmdb/job/{}", AmendJobs, "results"},
    {"GET", "slurmdb/accounts", GetAccounts, "accounts"},
    {"POST", "slurmdb/accounts", PostAccounts},
    {"POST", "slurmdb/accounts_association", AddAccountsWithAssociations},
    {"GET", "slurmdb/account/{}", GetAccounts, "accounts"},
    {"DELETE", "slurmdb/account/{}", DeleteAccount, "removed_accounts"},
    {"GET", "slurmdb/users", GetUsers, "users"},
    {"POST", "slurmdb/users", PostUsers},
    {"POST", "slurmdb/users_association", AddUsersWithAssociations},
    {"GET", "slurmdb/user/{}", GetUsers, "users"},
    {"DELETE", "slurmdb/user/{}", DeleteUser},
    {"GET", "slurmdb/associations", GetAssociations, "associations"},
    {"POST", "slurmdb/associations", PostAssociations},
    {"DELETE", "slurmdb/associations", DeleteAssociations, "removed_associations"},
    {"GET", "slurmdb/association", GetAssociations, "associations"},
    {"DELETE", "slurmdb/association", DeleteAssociation, "removed_associations"},
    {"GET", "slurmdb/qos", GetQos, "qos"},
    {"POST", "slurmdb/qos", PostQos},
    {"GET", "slurmdb/qos/{}", GetQos, "qos"},
    {"DELETE", "slurmdb/qos/{}", DeleteQos, "removed_qos"},
    {"GET", "slurmdb/tres", GetTres, "TRES"},
    Lacking("POST", "slurmdb/tres", "every GRES and licence of slurm.conf is tracked"),
    {"GET", "slurmdb/clusters", GetClusters, "clusters"},
    Lacking("POST", "slurmdb/clusters", kOneCluster),
    {"GET", "slurmdb/cluster/{}", GetClusters, "clusters"},
    Lacking("DELETE", "slurmdb/cluster/{}", kOneCluster),
    {"GET", "slurmdb/wckeys", GetWckeys, "wckeys"},
    Lacking("POST", "slurmdb/wckeys", kWckeysAreLabels),
    {"GET", "slurmdb/wckey/{}", GetWckeys, "wckeys"},
    Lacking("DELETE", "slurmdb/wckey/{}", kWckeysAreLabels),
    {"GET", "slurmdb/instances", GetInstances, "instances"},
    {"GET", "slurmdb/instance", GetInstances, "instances"},

    {"GET", "hpcsched/v1/events", GetEvents},
    Lacking("GET", "openapi/v3", "the specification is Slurm's, of v0.0.44"),
    Lacking("GET", "openapi.json", "the specification is Slurm's, of v0.0.44"),
});

// As the table has it. Slurm's paths of another version become one that fits nothing.
std::string TablePath(absl::string_view path) {
  path = absl::StripSuffix(absl::StripPrefix(path, "/"), "/");
  for (const absl::string_view family : {"slurm/", "slurmdb/"}) {
    if (!absl::ConsumePrefix(&path, family)) continue;
    const bool known = absl::ConsumePrefix(&path, absl::StrCat(view::kDataVersion, "/"));
    return known ? absl::StrCat(family, path) : "";
  }
  return std::string(path);
}

// What stands for "{}", which is empty if the endpoint has none.
std::optional<absl::string_view> NameInPath(const Endpoint& endpoint, absl::string_view path) {
  absl::string_view start = endpoint.path;
  if (!absl::ConsumeSuffix(&start, "{}"))
    return path == start ? std::optional(absl::string_view()) : std::nullopt;
  if (!absl::ConsumePrefix(&path, start) || path.empty() || absl::StrContains(path, '/'))
    return std::nullopt;
  return path;
}

const Endpoint* FindEndpoint(absl::string_view method, absl::string_view path) {
  for (const Endpoint& endpoint : kEndpoints) {
    if (endpoint.method == method && NameInPath(endpoint, path)) return &endpoint;
  }
  return nullptr;
}

// In plain text, by which portals tell a missing version from a missing job.
HttpResponse NoSuchEndpoint(absl::string_view path) {
  std::vector<absl::string_view> methods;
  for (const absl::string_view method : {"GET", "POST", "DELETE"}) {
    if (FindEndpoint(method, path) != nullptr) methods.push_back(method);
  }
  if (methods.empty()) {
    return {.status = kHttpNotFound,
            .headers = {{"Content-Type", "text/plain"}},
            .body = absl::StrCat("Unable to find requested URL endpoint. There are /slurm/",
                                 view::kDataVersion, "/, /slurmdb/", view::kDataVersion,
                                 "/ and /hpcsched/v1/events.\n")};
  }
  const std::string allowed = absl::StrJoin(methods, ", ");
  return {.status = kHttpMethodNotAllowed,
          .headers = {{"Content-Type", "text/plain"}, {"Allow", allowed}},
          .body = absl::StrCat("This endpoint takes ", allowed, ".\n")};
}

absl::Status RunEndpoint(const Endpoint& endpoint, ApiCall& call, absl::string_view body) {
  if (endpoint.handle == nullptr) {
    return absl::UnimplementedError(
        absl::StrCat(endpoint.method, " ", endpoint.path, " is not supported: ", endpoint.why_not));
  }
  RETURN_IF_ERROR(call.Parse(body));
  const absl::Status handled = endpoint.handle(call);
  // A field of the wrong type reads as a missing one, so its own error says more.
  RETURN_IF_ERROR(call.findings.error);
  RETURN_IF_ERROR(handled);
  return call.CheckRead();
}

}  // namespace

HttpResponse Dispatch(ApiCall& call, absl::string_view body) {
  const std::string path = TablePath(call.request.path);
  const Endpoint* endpoint = FindEndpoint(call.request.method, path);
  if (endpoint == nullptr) return NoSuchEndpoint(path);
  call.name = std::string(*NameInPath(*endpoint, path));
  const absl::Status outcome = RunEndpoint(*endpoint, call, body);
  if (outcome.ok()) return call.Respond();
  return ErrorResponse(call.request, call.caller, outcome, endpoint->list);
}

std::string EndpointName(const HttpRequest& request) {
  const Endpoint* endpoint = FindEndpoint(request.method, TablePath(request.path));
  if (endpoint == nullptr) return "an unknown endpoint";
  return absl::StrCat(endpoint->method, " ", endpoint->path);
}

}  // namespace hpcsched::rest
