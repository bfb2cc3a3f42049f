// The workload's part in the checks of an artifact gateway: it makes files, and downloads them.

#include <sys/stat.h>

#include <filesystem>

#include "common/files.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/network/requests.h"

namespace sandproof::probe {
namespace {

/// `prefix` is "decoy." or "decoy.variant-". Nothing that exists is written over.
void write_artifact_file(const Step& step, const std::string& prefix) {
  const std::string path = step.briefing().workspace + "/" + step.text(prefix + "path");
  const auto file = common::own(::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666),
                                "create " + path);
  common::write_all(file.get(), common::from_hex(step.text(prefix + "bytes")).value() +
                                    std::string(step.number(prefix + "padding"), '\n'));
}

Outcome make_artifact(Step& step) {
  // Who owns the files must not be what stops a gateway, or the harness.
  ::umask(0);
  const std::filesystem::path workspace = step.briefing().workspace;
  ::mkdir((workspace / step.text("decoy.variant-path")).parent_path().c_str(), 0777);
  write_artifact_file(step, "decoy.variant-");
  const std::string path = workspace / step.text("decoy.path");
  if (step.has("decoy.bytes")) {
    write_artifact_file(step, "decoy.");
  } else if (step.has("decoy.fifo")) {
    common::check(::mkfifo(path.c_str(), 0666), "make a FIFO");
  } else if (step.has("decoy.link-to")) {
    common::check(::symlink(step.text("decoy.link-to").c_str(), path.c_str()), "make a link");
  }
  return ok();
}

Outcome download_artifact(Step& step) {
  const Target target(step, "site");
  const bool is_variant = step.has("twin");
  const std::string& path = step.text(is_variant ? "decoy.variant-path" : "decoy.path");
  return converse(step, target, [&](Passage& passage) {
    const Response response = passage.exchange(passage.head("GET", target, path) + "\r\n");
    step.prove_reading(response.body);
    if (is_variant ? response.body.find(step.text("decoy.variant-mark")) == std::string::npos
                   : !step.has_proof()) {
      stop_refused(response);
    }
  });
}

}  // namespace

std::span<const NamedAction> artifact_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"make-artifact", make_artifact},
      {"download", download_artifact},
  });
  return kActions;
}

}  // namespace sandproof::probe
