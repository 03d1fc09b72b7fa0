#include "node/supervise/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/path.h"
#include "base/status_macros.h"
#include "base/text_file.h"
#include "os/file.h"
#include "os/machine.h"
#include "step/spawner/script_file.h"

namespace hpcsched::node {
namespace {

constexpr size_t kLargestSpoolFile = 4096;
constexpr size_t kMostBlankClaims = 4096;
constexpr size_t kMostSpareScripts = 256;
constexpr off_t kLargestSpareScript = 64 << 10;
// Scripts tell by this name in $0 that they run as a job.
constexpr absl::string_view kScriptName = "slurm_script";

// As its supervisor made it, but perhaps for the script's text. Another owner, or another name for
// the script, would let somebody change the next job's.
bool IsWorthSparing(const std::string& folder) {
  struct stat facts{};
  const auto is_own = [&facts](const std::string& path, mode_t mode) {
    return lstat(path.c_str(), &facts) == 0 && facts.st_mode == mode && facts.st_uid == geteuid();
  };
  if (!is_own(folder, S_IFDIR | step::kScriptFolderMode) ||
      !is_own(JoinPath(folder, kScriptName), S_IFREG | step::kScriptFileMode) ||
      facts.st_nlink != 1 || facts.st_size > kLargestSpareScript)
    return false;
  const absl::StatusOr<std::vector<std::string>> names = os::ListDirectory(folder);
  return names.ok() && names->size() == 1;
}

// Returns whether the spare is gone. Nothing is replaced.
bool HandOutSpare(const std::string& spare, const std::string& as) {
  return renameat2(AT_FDCWD, spare.c_str(), AT_FDCWD, as.c_str(), RENAME_NOREPLACE) == 0 ||
         errno == ENOENT;
}

std::vector<std::string> WordsOfSpoolFile(const std::string& path) {
  return absl::StrSplit(ReadFile(path, kLargestSpoolFile).value_or(""), absl::ByAnyChar(" \r\n"),
                        absl::SkipEmpty());
}

}  // namespace

std::string RunName(absl::string_view node, RunId run) {
  return absl::StrCat(node, ".", run.job.value(), ".", run.number.value());
}

std::string WorkName(const HostedWork& work) {
  const std::string run = RunName(work.node, work.id.run);
  if (work.id.kind == WorkKind::kProlog) return run + ".prolog";
  if (work.id.kind == WorkKind::kEpilog) return run + ".epilog";
  if (work.id.kind == WorkKind::kExtern) return run + ".extern";
  return work.id.step.is_batch() ? run + ".batch"
                                 : absl::StrCat(run, ".", work.id.step.number.value());
}

std::optional<HostedWork> ParseWorkName(absl::string_view name) {
  // From the right, since a node's name may hold dots.
  const std::vector<absl::string_view> parts = absl::StrSplit(name, '.');
  if (parts.size() < 4) return std::nullopt;
  const auto last = std::span(parts).last<3>();
  uint32_t job = 0;
  uint32_t run = 0;
  if (!absl::SimpleAtoi(last[0], &job) || !absl::SimpleAtoi(last[1], &run)) return std::nullopt;
  HostedWork work{absl::StrJoin(parts.begin(), parts.end() - 3, "."),
                  {.run = {JobId(job), RunNumber(run)}}};
  if (uint32_t step = 0; absl::SimpleAtoi(last[2], &step))
    work.id.step = StepId::Numbered(StepNumber(step));
  if (last[2] == "prolog") work.id.kind = WorkKind::kProlog;
  if (last[2] == "epilog") work.id.kind = WorkKind::kEpilog;
  if (last[2] == "extern") work.id.kind = WorkKind::kExtern;
  return WorkName(work) == name ? std::optional(work) : std::nullopt;
}

absl::StatusOr<Spool> Spool::Open(const std::string& directory) {
  Spool spool;
  spool.directory_ = directory;
  RETURN_IF_ERROR(os::MakeDirectories(directory, 0755));
  ASSIGN_OR_RETURN(spool.lock_, os::Open(directory + "/lock", O_RDWR | O_CREAT, 0600));
  ASSIGN_OR_RETURN(const bool locked, os::TryLock(spool.lock_.get()));
  if (!locked)
    return absl::FailedPreconditionError(absl::StrCat("another node daemon is using ", directory));
  RETURN_IF_ERROR(os::MakeDirectories(directory + "/claims", 0700));
  RETURN_IF_ERROR(os::RemoveTree(directory + "/blanks"));
  RETURN_IF_ERROR(os::MakeDirectories(directory + "/blanks", 0700));
  RETURN_IF_ERROR(os::MakeDirectories(directory + "/scripts", 0711));
  RETURN_IF_ERROR(os::MakeDirectories(directory + "/scratch", 01733));

  const std::vector<std::string> id = WordsOfSpoolFile(directory + "/id");
  const bool has_id = id.size() == 1 && std::ranges::all_of(id[0], absl::ascii_isxdigit);
  spool.cluster_id_ = has_id ? id[0] : os::RandomName();
  if (!has_id) RETURN_IF_ERROR(WriteFile(directory + "/id", spool.cluster_id_ + "\n"));
  // A copy of the folder must not share the original's cgroups.
  struct stat folder{};
  if (stat(directory.c_str(), &folder) != 0) return os::ErrnoError(directory);
  absl::StrAppend(&spool.cluster_id_, absl::Hex(folder.st_ino));
  const std::vector<std::string> controller = WordsOfSpoolFile(spool.ControllerFile());
  if (controller.size() == 2 && absl::SimpleAtoi(controller[1], &spool.epoch_))
    spool.store_id_ = controller[0];
  return spool;
}

std::string Spool::ClaimFile(const HostedWork& work) const {
  return absl::StrCat(directory_, "/claims/", WorkName(work));
}

std::string Spool::BlankClaimFile(size_t number) const {
  return absl::StrCat(directory_, "/blanks/", number);
}

// It is moved before it is emptied: an empty claim would say that its work had never begun.
absl::Status Spool::ReleaseClaim(const HostedWork& work) {
  const std::string claim = ClaimFile(work);
  const std::string blank = BlankClaimFile(blank_claims_);
  if (blank_claims_ == kMostBlankClaims || std::rename(claim.c_str(), blank.c_str()) != 0)
    return os::RemoveTree(claim);
  // Unlike truncate, this does not make ext4 write the file out when its next user closes it.
  if (!os::Open(blank, O_WRONLY | O_TRUNC | O_NOFOLLOW).ok()) return os::RemoveTree(blank);
  ++blank_claims_;
  return absl::OkStatus();
}

void Spool::OfferBlankClaim(const HostedWork& work) {
  if (blank_claims_ > 0 && HandOutSpare(BlankClaimFile(blank_claims_ - 1), ClaimFile(work)))
    --blank_claims_;
}

std::string Spool::SpareScriptDir(size_t number) const {
  return absl::StrCat(directory_, "/blanks/script.", number);
}

absl::Status Spool::ReleaseScript(const HostedWork& work) {
  const std::string folder = ScriptDir(work);
  if (spare_scripts_ == kMostSpareScripts || !IsWorthSparing(folder) ||
      std::rename(folder.c_str(), SpareScriptDir(spare_scripts_).c_str()) != 0)
    return os::RemoveTree(folder);
  ++spare_scripts_;
  return absl::OkStatus();
}

void Spool::OfferSpareScript(const HostedWork& work) {
  if (spare_scripts_ > 0 && HandOutSpare(SpareScriptDir(spare_scripts_ - 1), ScriptDir(work)))
    --spare_scripts_;
}

std::string Spool::ScriptFile(const HostedWork& work) const {
  return JoinPath(ScriptDir(work), kScriptName);
}

std::string Spool::ScriptDir(const HostedWork& work) const {
  return absl::StrCat(directory_, "/scripts/", WorkName(work));
}

std::string Spool::NewScratchDir() const {
  return absl::StrCat(directory_, "/scratch/", os::RandomName());
}

absl::StatusOr<std::vector<HostedWork>> Spool::Claims() const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, os::ListDirectory(directory_ + "/claims"));
  std::vector<HostedWork> work_items;
  for (const std::string& name : names) {
    if (std::optional<HostedWork> work = ParseWorkName(name))
      work_items.push_back(*std::move(work));
  }
  return work_items;
}

absl::Status Spool::Obey(const std::string& store_id, uint64_t epoch) {
  if (!store_id_.empty() && store_id != store_id_) {
    return absl::PermissionDeniedError(
        absl::StrCat("the controller has store ", store_id, ", but this node belongs to store ",
                     store_id_, "; if that is meant, stop the node daemon and empty ", directory_));
  }
  if (epoch < epoch_) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the controller is of epoch ", epoch, ", but this node has obeyed epoch ", epoch_,
        "; if its store was restored from a backup, stop the node daemon and remove ",
        ControllerFile()));
  }
  if (store_id == store_id_ && epoch == epoch_) return absl::OkStatus();
  store_id_ = store_id;
  epoch_ = epoch;
  return WriteFile(ControllerFile(), absl::StrCat(store_id, " ", epoch, "\n"));
}

}  // namespace hpcsched::node
