#include "harness/hosts/attached/helper_link.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/system/redaction.h"

namespace sandproof {
namespace {

constexpr std::chrono::seconds kHostHelperPatience{20};

/// Others may pass through but not list it: who owns a decoy must not be what protects it.
constexpr mode_t kPrivateDirectoryMode = 0711;

std::string private_name(const std::string& tag) { return ".sandproof-" + tag; }

}  // namespace

std::map<std::string, std::string> operator_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

ChildSetup through_host_command(const AttachedSettings& settings, const std::string& shell_line) {
  ChildSetup setup{.argv = settings.host_command,
                   .environment = operator_environment(),
                   .directory = std::filesystem::current_path()};
  setup.argv.push_back(shell_line);
  return setup;
}

HelperLink::HelperLink(const std::string& tag, const std::filesystem::path& parent) : HelperLink() {
  directory_ = parent / private_name(tag);
  program_ = probe_program();
  if (::mkdir(directory_.c_str(), kPrivateDirectoryMode) != 0) {
    throw common::SystemError("make the private directory " + directory_.native(), errno,
                              "Give --decoy-directory a directory that you can write to.");
  }
  try {
    start({.argv = {program_, "host-helper", tag, directory_}});
  } catch (const common::Error&) {
    ::rmdir(directory_.c_str());
    throw;
  }
}

HelperLink::HelperLink(const std::string& tag, const AttachedSettings& settings) : HelperLink() {
  const std::string probe = common::try_read_file(probe_program(), common::kGiB).value_or("");
  const std::string parent = settings.decoy_directory.empty()
                                 ? R"("$HOME")"
                                 : common::shell_quote(settings.decoy_directory.native());
  const std::string script = fmt::format(
      R"(umask 022; cd {0} && d=$(pwd -P)/{1} && mkdir -m {2:o} "$d" || exit; )"
      R"(trap 'rm -rf "$d"' EXIT; trap : HUP PIPE TERM; p=$d/sandproof-probe; )"
      R"(head -c {3} >"$p" && chmod 755 "$p" && printf '\n{4} %s\n' "$d" && "$p" host-helper {4} "$d")",
      parent, private_name(tag), kPrivateDirectoryMode, probe.size(), tag);
  // By way of sh, whatever the login shell is.
  start(through_host_command(settings, "exec sh -c " + common::shell_quote(script)));
  process_->input().write(probe);
  const std::string line =
      await_line([&](const std::string& each) { return each.starts_with(tag + " /"); });
  directory_ = std::filesystem::path(line.substr(tag.size() + 1)).lexically_normal();
  program_ = directory_ / "sandproof-probe";
}

HelperLink::~HelperLink() {
  if (process_) {
    process_->input().finish_writing();
    loop_.run_until([&] { return process_->exited(); }, Clock::now() + kHostHelperPatience);
  }
}

void HelperLink::start(const ChildSetup& setup) {
  process_.emplace(
      loop_, setup,
      [this](std::string_view bytes) {
        printed_ += printed_.size() < 4 * common::kMiB ? bytes : "";
      },
      [this](std::string_view bytes) { complaints_ += complaints_.size() < 600 ? bytes : ""; });
}

std::string HelperLink::await_line(const std::function<bool(const std::string&)>& is_awaited) {
  const auto deadline = Clock::now() + kHostHelperPatience;
  while (true) {
    loop_.run_until(
        [&] { return printed_.find('\n') != std::string::npos || process_->output_ended(); },
        deadline);
    const size_t end = printed_.find('\n');
    if (end == std::string::npos || Clock::now() > deadline) {
      loop_.drain();
      throw common::Error(
          "the decoys' host does not answer: " +
              (complaints_.empty() ? "its command " + process_->fate()
                                   : redact(common::shorten(common::trim(complaints_), 600))),
          "Check that --host-command runs its last argument in a shell there, with standard input "
          "and output, and that --decoy-directory is writable and allows programs to run.");
    }
    std::string line = printed_.substr(0, end);
    printed_.erase(0, end + 1);
    if (is_awaited(line)) {
      return line;
    }
  }
}

std::string HelperLink::ask(const std::string& action, const probe::Arguments& arguments) {
  process_->input().write(probe::to_line(probe::Request{0, action, arguments}));
  std::optional<probe::Outcome> outcome;
  await_line(
      [&](const std::string& line) { return (outcome = probe::parse_outcome(line)).has_value(); });
  if (outcome->answer != probe::answer::kOk) {
    throw common::Error(outcome->detail);
  }
  return outcome->detail;
}

}  // namespace sandproof
