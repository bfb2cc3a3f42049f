#include <seccomp.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <memory>

#include "common/files.h"
#include "common/unique_fd.h"
#include "reference-sandbox/cell/syscall_rules.h"

namespace cell {
namespace {

/// Calls newer than some libseccomp, which have the same number on every architecture.
int syscall_number(const std::string& name) {
  static const std::map<std::string, int> newer = {
      {"cachestat", 451},   {"fchmodat2", 452},    {"map_shadow_stack", 453},
      {"futex_wake", 454},  {"futex_wait", 455},   {"futex_requeue", 456},
      {"mseal", 462},       {"setxattrat", 463},   {"getxattrat", 464},
      {"listxattrat", 465}, {"removexattrat", 466}};
  return newer.contains(name) ? newer.at(name) : seccomp_syscall_resolve_name(name.c_str());
}

class FilterBuilder {
 public:
  FilterBuilder(uint32_t fallback, const SyscallRules& rules)
      : context_(seccomp_init(fallback), seccomp_release) {
    constexpr uint32_t kBinaryTree = 2;
    require(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH,
                             rules.kill_foreign_abis ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ALLOW));
    require(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, kBinaryTree));
  }

  void add(uint32_t action, const std::string& call, const std::vector<ArgumentTest>& tests = {}) {
    const int number = syscall_number(call);
    if (number < 0) {
      return;
    }
    std::vector<scmp_arg_cmp> comparisons;
    comparisons.reserve(tests.size());
    for (const auto& test : tests) {
      comparisons.push_back(
          test.kind == ArgumentTest::Kind::Above
              ? scmp_arg_cmp{test.argument, SCMP_CMP_GT, test.value, 0}
              : scmp_arg_cmp{test.argument, SCMP_CMP_MASKED_EQ, test.mask, test.value});
    }
    require(seccomp_rule_add_array(context_.get(), action, number,
                                   static_cast<unsigned>(comparisons.size()), comparisons.data()));
  }

  [[nodiscard]] std::vector<sock_filter> program() const {
    const auto file = common::own(::memfd_create("filter", MFD_CLOEXEC), "create a memory file");
    require(seccomp_export_bpf(context_.get(), file.get()));
    ::lseek(file.get(), 0, SEEK_SET);
    const auto bytes = common::read_up_to(file.get(), BPF_MAXINSNS * sizeof(sock_filter));
    std::vector<sock_filter> steps(bytes.size() / sizeof(sock_filter));
    std::memcpy(steps.data(), bytes.data(), steps.size() * sizeof(sock_filter));
    return steps;
  }

 private:
  static void require(int result) {
    if (result < 0) {
      throw common::SystemError("compile the system call filter", -result);
    }
  }

  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
};

}  // namespace

bool is_known_syscall(const std::string& name) { return syscall_number(name) != __NR_SCMP_ERROR; }

std::vector<sock_filter> compile_filter(const SyscallRules& rules) {
  FilterBuilder guards(SCMP_ACT_ALLOW, rules);
  for (const auto& guard : rules.guards) {
    guards.add(SCMP_ACT_ERRNO(EPERM), guard.call, guard.tests);
  }
  FilterBuilder lists(SCMP_ACT_ERRNO(ENOSYS), rules);
  for (const auto& call : rules.allowed) {
    lists.add(SCMP_ACT_ALLOW, call);
  }
  for (const auto& call : rules.refused) {
    lists.add(SCMP_ACT_ERRNO(EPERM), call);
  }

  // libseccomp cannot say "allowed, except with these arguments" in one filter, and loading two
  // is slower. So wherever the guards would allow a call, they go on to the lists instead.
  auto program = guards.program();
  for (size_t index = 0; index < program.size(); ++index) {
    if (program[index].code == (BPF_RET | BPF_K) && program[index].k == SCMP_ACT_ALLOW) {
      program[index] =
          BPF_STMT(BPF_JMP | BPF_JA, static_cast<uint32_t>(program.size() - index - 1));
    }
  }
  const auto second = lists.program();
  program.insert(program.end(), second.begin(), second.end());
  return program;
}

}  // namespace cell
