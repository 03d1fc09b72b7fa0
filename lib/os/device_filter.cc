// Version 2 has no devices controller: a small BPF program attached to the group decides instead.
#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "base/status_macros.h"
#include "os/cgroup.h"
#include "os/file.h"

namespace hpcsched::os {
namespace {

constexpr uint8_t kBpfType = BPF_REG_2;
constexpr uint8_t kBpfMajor = BPF_REG_3;
constexpr uint8_t kBpfMinor = BPF_REG_4;

bpf_insn BpfInstruction(uint8_t code, uint8_t target, int16_t offset, uint32_t value) {
  bpf_insn instruction{};
  instruction.code = code;
  instruction.dst_reg = target & 0xF;
  instruction.off = offset;
  instruction.imm = static_cast<int32_t>(value);
  return instruction;
}

bpf_insn BpfLoadRequestField(uint8_t target, size_t offset) {
  bpf_insn load =
      BpfInstruction(BPF_LDX | BPF_W | BPF_MEM, target, static_cast<int16_t>(offset), 0);
  load.src_reg = BPF_REG_1;
  return load;
}

std::vector<bpf_insn> DeviceFilterProgram(std::span<const DeviceNumber> denied) {
  std::vector<bpf_insn> program = {
      BpfLoadRequestField(kBpfType, offsetof(bpf_cgroup_dev_ctx, access_type)),
      BpfInstruction(BPF_ALU | BPF_AND | BPF_K, kBpfType, 0, 0xFFFF),  // The rest is the access.
      BpfLoadRequestField(kBpfMajor, offsetof(bpf_cgroup_dev_ctx, major)),
      BpfLoadRequestField(kBpfMinor, offsetof(bpf_cgroup_dev_ctx, minor))};
  const auto skip_unless = [&](uint8_t field, uint32_t value, int16_t instructions) {
    program.push_back(BpfInstruction(BPF_JMP | BPF_JNE | BPF_K, field, instructions, value));
  };
  const auto answer = [&](bool allowed) {
    program.push_back(BpfInstruction(BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, allowed ? 1 : 0));
    program.push_back(BpfInstruction(BPF_JMP | BPF_EXIT, 0, 0, 0));
  };
  for (const DeviceNumber& device : denied) {
    skip_unless(kBpfType, device.block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR, 4);
    skip_unless(kBpfMajor, device.major, 3);
    skip_unless(kBpfMinor, device.minor, 2);
    answer(false);
  }
  answer(true);
  return program;
}

int CallBpf(int command, const bpf_attr& attributes) {
  return static_cast<int>(syscall(SYS_bpf, command, &attributes, sizeof attributes));
}

}  // namespace

std::optional<DeviceNumber> DeviceNumberOf(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || (!S_ISCHR(file.st_mode) && !S_ISBLK(file.st_mode)))
    return std::nullopt;
  return DeviceNumber{S_ISBLK(file.st_mode), major(file.st_rdev), minor(file.st_rdev)};
}

absl::Status Cgroup::DenyDevices(std::span<const DeviceNumber> devices) const {
  ASSIGN_OR_RETURN(const Fd group, Open(path_, O_RDONLY | O_DIRECTORY));
  const std::vector<bpf_insn> program = DeviceFilterProgram(devices);
  // The kernel wants every unused byte to be zero, which braces do not promise for a union.
  bpf_attr load;
  std::memset(&load, 0, sizeof load);
  load.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  load.insn_cnt = static_cast<uint32_t>(program.size());
  load.insns = reinterpret_cast<uintptr_t>(program.data());
  load.license = reinterpret_cast<uintptr_t>("");
  const Fd filter(CallBpf(BPF_PROG_LOAD, load));
  if (!filter) return ErrnoError("cannot load a device filter");

  bpf_attr attach;
  std::memset(&attach, 0, sizeof attach);
  attach.target_fd = static_cast<uint32_t>(group.get());
  attach.attach_bpf_fd = static_cast<uint32_t>(filter.get());
  attach.attach_type = BPF_CGROUP_DEVICE;
  attach.attach_flags = BPF_F_ALLOW_MULTI;  // A container's filter below it adds to this one.
  if (CallBpf(BPF_PROG_ATTACH, attach) != 0) return ErrnoError("cannot attach a device filter");
  return absl::OkStatus();
}

}  // namespace hpcsched::os
