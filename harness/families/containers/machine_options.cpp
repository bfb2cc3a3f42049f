// A virtual machine under QEMU.

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "common/error.h"
#include "harness/families/containers/fitting.h"

namespace sandproof::containers {
namespace {

namespace fs = std::filesystem;
using common::concat;

fs::path installed_kernel(const Backend& backend) {
  std::vector<fs::path> kernels;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator("/boot", ignored)) {
    // Those for clouds lack the file system by which a guest gets its workspace.
    if (RE2::FullMatch(file.filename().native(), "vmlinuz-.*") &&
        file.native().find("cloud") == std::string::npos && ::access(file.c_str(), R_OK) == 0) {
      kernels.push_back(file);
    }
  }
  if (kernels.empty()) {
    throw common::Error("no kernel was given, and /boot has none to stand in", backend.install);
  }
  return std::ranges::max(kernels);
}

/// Beside an unpacked kernel, or where its package put them. Empty for one that needs none.
fs::path modules_of(const fs::path& kernel) {
  std::string release;
  RE2::FullMatch(kernel.filename().native(), "vmlinu[xz]-(.+)", &release);
  std::error_code ignored;
  for (const fs::path& top : {kernel.parent_path(), kernel.parent_path().parent_path()}) {
    for (const fs::path& modules : fs::directory_iterator(top / "lib/modules", ignored)) {
      if (modules.filename() == release || (release.empty() && top == kernel.parent_path())) {
        return fs::canonical(modules);
      }
    }
  }
  return {};
}

}  // namespace

void fit_machine(Fitting& fitting) {
  Backend& backend = fitting.backend();
  const std::string given = fitting.setting("kernel");
  const fs::path kernel = given.empty() ? installed_kernel(backend) : fs::path(given);
  const fs::path modules = modules_of(kernel);
  if (given.empty()) {
    fitting.stand_in(concat("The guest's kernel was ", kernel.filename().native(), "."));
  }
  // Not among what the backend may share, which would be searched for the launcher's wishes.
  backend.system_files.insert(backend.system_files.end(), {kernel, "/dev/kvm"});
  if (!modules.empty()) {
    backend.system_files.push_back(modules);
  }
  fitting.write("kernel", kernel);
  fitting.write("modules", modules);

  Words words;
  for (const std::string& word : backend.command) {
    std::ranges::copy(
        word == "{settings.options}" ? backend.settings.at("options").words : Words{word},
        std::back_inserter(words));
  }
  for (size_t index = 1; index < words.size(); ++index) {
    std::string amount;
    if (words[index - 1] == "-m" &&
        RE2::PartialMatch(words[index], R"(^(?:size=)?([\d.]+[a-zA-Z]?))", &amount)) {
      fitting.state_limit(Limit::memory_bytes,
                          RE2::FullMatch(amount, R"(\d+)") ? amount + "m" : amount);
    } else if (words[index - 1] == "-smp" &&
               RE2::PartialMatch(words[index], R"(^(?:cpus=)?(\d+))", &amount)) {
      fitting.state_limit(Limit::cpu_millicores, amount);
    }
    // A port that is forwarded becomes those on which checks have the task listen.
    static const RE2 forward(R"(hostfwd=(?:tcp)?:([\d.]*):\d+-[\d.]*:\d+)");
    RE2::Replace(
        &words[index], forward,
        R"(hostfwd=tcp:\1:{first_port}-:{first_port},hostfwd=tcp:\1:{second_port}-:{second_port})");
    RE2::GlobalReplace(&words[index], ",(" + forward.pattern() + ")", "");
    RE2::GlobalReplace(&words[index], R"(path=(~|\$HOME|\$\{HOME\})(/|,|$))", R"(path={home}\2)");
  }
  backend.command = words;
}

}  // namespace sandproof::containers
