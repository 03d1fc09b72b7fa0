#include "launch/programs.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/path.h"
#include "os/fd.h"

namespace hpcsched::launch {
namespace {

constexpr absl::string_view kUsualPath = "/usr/local/bin:/usr/bin:/bin";

constexpr size_t kMostElfEntries = 4096;
constexpr size_t kLongestLibraryName = 255;

template <typename Entry>
std::vector<Entry> ReadElfTable(int fd, uint64_t offset, size_t count) {
  std::vector<Entry> entries(std::min(count, kMostElfEntries));
  const ssize_t bytes =
      pread(fd, entries.data(), entries.size() * sizeof(Entry), static_cast<off_t>(offset));
  entries.resize(bytes > 0 ? static_cast<size_t>(bytes) / sizeof(Entry) : 0);
  return entries;
}

std::optional<uint64_t> FileOffsetOf(const std::vector<ElfW(Phdr)>& segments, uint64_t address) {
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      return segment.p_offset + address - segment.p_vaddr;
    }
  }
  return std::nullopt;
}

bool IsOpenMpiLibrary(absl::string_view name) {
  // MPICH and the libraries that share its ABI have the versions 0 and 12.
  if (absl::StartsWith(name, "libmpi.so.")) return name != "libmpi.so.12" && name != "libmpi.so.0";
  constexpr std::array kPrefixes = {"libmpi_mpifh.", "libmpi_usempi", "libmpi_cxx.", "liboshmem.",
                                    "libpmix."};
  return std::ranges::any_of(kPrefixes,
                             [name](auto start) { return absl::StartsWith(name, start); });
}

// What follows such a program is started by it, with a server of its own.
bool IsMpiLauncher(absl::string_view word) {
  const absl::string_view name = BaseName(word);
  return absl::StartsWith(name, "mpirun") || absl::StartsWith(name, "mpiexec") ||
         name == "orterun" || name == "prterun" || name == "srun" || IsLauncherDaemon(name);
}

// The start of a script, without its comments. Empty for any other file.
std::string CommandsOfScript(const std::string& path) {
  const os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto start = ReadElfTable<char>(file.get(), 0, kMostElfEntries);
  const absl::string_view text(start.data(), start.size());
  std::string commands;
  if (!absl::StartsWith(text, "#!")) return commands;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    absl::StrAppend(&commands, line.substr(0, line.find('#')), "\n");
  }
  return commands;
}

// Follows the words of a command to the programs that they name, and into scripts.
class OpenMpiSearch {
 public:
  OpenMpiSearch(const Environment& environment, absl::string_view working_directory)
      : environment_(environment), working_directory_(working_directory) {}

  bool FindsIn(absl::string_view text,
               bool in_script = false) {  // NOLINT(misc-no-recursion): once.
    for (const absl::string_view word :
         absl::StrSplit(text, absl::ByAnyChar(" \t\r\n;&|()'\""), absl::SkipEmpty())) {
      if (word.front() == '-' || word.find_first_of("=$<>[]") != absl::string_view::npos) continue;
      if (IsMpiLauncher(word)) lookups_left_ = paths_left_ = 0;
      int& left = absl::StrContains(word, '/') ? paths_left_ : lookups_left_;
      if (left == 0) continue;
      --left;
      const std::optional<std::string> path = FindProgram(word, environment_, working_directory_);
      if (!path) continue;
      const std::vector<std::string> libraries = NeededLibraries(*path);
      if (std::ranges::any_of(libraries, IsOpenMpiLibrary)) return true;
      if (libraries.empty() && !in_script && FindsIn(CommandsOfScript(*path), true)) return true;
    }
    return false;
  }

 private:
  const Environment& environment_;
  absl::string_view working_directory_;
  // A bare word costs a search along PATH, so only so many are looked at.
  int lookups_left_ = 24;
  int paths_left_ = 64;
};

}  // namespace

std::vector<std::string> ProgramCandidates(absl::string_view name, const Environment& environment) {
  if (name.empty() || absl::StrContains(name, '/')) return {std::string(name)};
  std::vector<std::string> candidates;
  const absl::string_view path = environment.Get("PATH").value_or(kUsualPath);
  for (const absl::string_view folder : absl::StrSplit(path, ':')) {
    candidates.push_back(JoinPath(folder.empty() ? "." : folder, name));
  }
  candidates.push_back(JoinPath(".", name));
  return candidates;
}

std::optional<std::string> FindProgram(absl::string_view name, const Environment& environment,
                                       absl::string_view working_directory) {
  for (const std::string& candidate : ProgramCandidates(name, environment)) {
    std::string path = JoinPath(working_directory, candidate);
    struct stat file{};
    if (stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & 0111U) != 0) {
      return path;
    }
  }
  return std::nullopt;
}

std::vector<std::string> NeededLibraries(const std::string& path) {
  const os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto header = ReadElfTable<ElfW(Ehdr)>(file.get(), 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_phentsize != sizeof(ElfW(Phdr))) {
    return {};
  }
  const auto segments = ReadElfTable<ElfW(Phdr)>(file.get(), header[0].e_phoff, header[0].e_phnum);
  const auto dynamic = std::ranges::find(segments, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
  if (dynamic == segments.end()) return {};
  const auto entries =
      ReadElfTable<ElfW(Dyn)>(file.get(), dynamic->p_offset, dynamic->p_filesz / sizeof(ElfW(Dyn)));
  const auto table = std::ranges::find(entries, DT_STRTAB, &ElfW(Dyn)::d_tag);
  if (table == entries.end()) return {};
  const std::optional<uint64_t> strings = FileOffsetOf(segments, table->d_un.d_ptr);
  std::vector<std::string> names;
  for (const ElfW(Dyn) & entry : entries) {
    if (entry.d_tag != DT_NEEDED || !strings) continue;
    const auto text =
        ReadElfTable<char>(file.get(), *strings + entry.d_un.d_val, kLongestLibraryName);
    names.emplace_back(text.begin(), std::ranges::find(text, '\0'));
  }
  return names;
}

bool RunsOpenMpi(std::span<const std::string> command, const Environment& environment,
                 absl::string_view working_directory) {
  OpenMpiSearch search(environment, working_directory);
  return std::ranges::any_of(command,
                             [&](const std::string& word) { return search.FindsIn(word); });
}

bool IsInteractiveShell(std::span<const std::string> command) {
  constexpr std::array<absl::string_view, 8> kShells = {"sh",  "bash", "dash", "zsh",
                                                        "ksh", "csh",  "tcsh", "fish"};
  const auto is_option = [](const std::string& word) { return absl::StartsWith(word, "-"); };
  return !command.empty() && std::ranges::count(kShells, BaseName(command.front())) > 0 &&
         std::ranges::all_of(command.subspan(1), is_option);
}

bool IsLauncherDaemon(absl::string_view program) {
  const absl::string_view name = BaseName(program);
  return name == "orted" || name == "prted" || name == "hydra_pmi_proxy" ||
         name == "hydra_bstrap_proxy";
}

}  // namespace hpcsched::launch
