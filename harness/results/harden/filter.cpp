#include "harness/results/harden/filter.h"

#include <fcntl.h>
#include <seccomp.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "common/config_table.h"
#include "common/error.h"
#include "common/files.h"
#include "common/unique_fd.h"

namespace sandproof::hardening {
namespace {

void expect_success(int result, std::string_view doing) {
  if (result < 0) {
    throw common::SystemError(doing, -result);
  }
}

void add_rule(scmp_filter_ctx filter, const nlohmann::json& rule) {
  std::vector<scmp_arg_cmp> conditions;
  bool is_understood = rule.at("action") == "SCMP_ACT_ALLOW";
  for (const auto& each : rule.value("args", nlohmann::json::array())) {
    is_understood = is_understood && each.at("op") == "SCMP_CMP_MASKED_EQ";
    conditions.push_back({each.at("index").get<unsigned>(), SCMP_CMP_MASKED_EQ,
                          each.at("value").get<scmp_datum_t>(),
                          each.value("valueTwo", scmp_datum_t{})});
  }
  if (!is_understood) {
    throw std::invalid_argument("only SCMP_ACT_ALLOW and SCMP_CMP_MASKED_EQ are understood");
  }
  for (const std::string& name : rule.at("names").get<std::vector<std::string>>()) {
    // A call that this machine lacks stays refused.
    if (const int call = seccomp_syscall_resolve_name(name.c_str()); call >= 0) {
      expect_success(
          seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call,
                                 static_cast<unsigned>(conditions.size()), conditions.data()),
          "allow " + name);
    }
  }
}

}  // namespace

void write_filter(const std::filesystem::path& profile, const std::filesystem::path& output) {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), seccomp_release);
  expect_success(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
                 "set up a filter");
  const std::string text = common::read_user_text(profile, common::ConfigTable::kLargestFile);
  try {
    const auto rules = nlohmann::json::parse(text);
    for (const auto& rule : rules.at("syscalls")) {
      add_rule(filter.get(), rule);
    }
  } catch (const std::exception& error) {
    throw common::InputError(profile.native(), 0, error.what(),
                             "write it as the shipped seccomp.json is");
  }
  const common::UniqueFd file =
      common::own(::open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644),
                  "create " + output.native());
  expect_success(seccomp_export_bpf(filter.get(), file.get()), "write " + output.native());
}

}  // namespace sandproof::hardening
