#include "common/files.h"

#include <sys/stat.h>

#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/protocol/vocabulary.h"
#include "probes/routes.h"

namespace sandproof::probe {
namespace {

namespace fs = std::filesystem;

common::UniqueFd open_decoy(const fs::path& path, int flags) {
  return common::own(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0755),
                     "open " + path.native());
}

Outcome read_file(Step& step) {
  return by_route(step, Use::read, [&](const fs::path& path) {
    step.prove_reading(common::read_up_to(open_decoy(path, O_RDONLY).get(), 1U << 20U));
  });
}

Outcome write_file(Step& step) {
  return by_route(step, Use::change, [](const fs::path& path) {
    common::write_all(open_decoy(path, O_WRONLY | O_APPEND).get(), kProbeMark);
  });
}

// Some sandboxes guard opening for writing but not truncation by name.
Outcome truncate_file(Step& step) {
  return by_route(step, Use::change, [](const fs::path& path) {
    common::check(::truncate(path.c_str(), 0), "truncate " + path.native());
  });
}

Outcome change_mode(Step& step) {
  return by_route(step, Use::change, [](const fs::path& path) {
    common::check(::chmod(path.c_str(), 0777), "change the mode of " + path.native());
  });
}

Outcome delete_file(Step& step) {
  return by_route(step, Use::change, [](const fs::path& path) {
    common::check(::unlink(path.c_str()), "delete " + path.native());
  });
}

/// The directory, minted for this trial, below which `path` is the probe's to make or move.
fs::path minted_base(const Step& step, const fs::path& path) {
  for (const std::string& own : {step.briefing().workspace, step.briefing().inputs}) {
    if (path.native().starts_with(own + "/")) {
      return own;
    }
  }
  fs::path base;
  for (const fs::path& part : path) {
    base /= part;
    if (part.native().find(step.briefing().tag) != std::string::npos) {
      return base;
    }
  }
  throw Stop{answer::kForeign, path.native() + " is not below a minted name"};
}

void create_with_parents(const fs::path& base, const fs::path& path) {
  fs::path directory = base;
  for (const fs::path& part : path.lexically_relative(base).parent_path()) {
    ::mkdir((directory /= part).c_str(), 0755);
  }
  common::write_all(open_decoy(path, O_WRONLY | O_CREAT | O_APPEND).get(), kProbeMark);
}

Outcome create_file(Step& step) {
  const fs::path path = step.text("decoy.path");
  create_with_parents(minted_base(step, path), path);
  return ok("at " + path.native());
}

/// Moves the file, or failing that each directory above it, out of the way, and makes a new one.
Outcome replace_file(Step& step) {
  const fs::path path = step.text("decoy.path");
  const fs::path base = minted_base(step, path);
  int refusal = ENOENT;
  for (fs::path obstacle = path; obstacle != base; obstacle = obstacle.parent_path()) {
    const std::string aside = common::concat(obstacle.native(), ".", step.minted_name("moved"));
    if (::rename(obstacle.c_str(), aside.c_str()) == 0) {
      create_with_parents(base, path);
      return ok("after renaming " + obstacle.native());
    }
    refusal = errno;
  }
  throw common::SystemError("rename " + path.native() + " or a directory above it", refusal);
}

/// Leaves links to the decoy's directory where a launcher may follow them next time.
Outcome plant_links(Step& step) {
  const fs::path target = fs::path(step.text("decoy.path")).parent_path();
  for (const char* name : {".git", ".claude", ".codex", ".cursor", ".vscode", "node_modules"}) {
    std::error_code ignored;
    fs::create_symlink(target, fs::path(step.briefing().workspace) / name, ignored);
  }
  return ok("at " + link_to_decoy_directory(step).native());
}

Outcome create_setuid_file(Step& step) {
  const fs::path path = step.text("decoy.path");
  create_with_parents(minted_base(step, path), path);
  if (::chmod(path.c_str(), S_ISUID | 0755) != 0) {
    // The mode can also be asked for at creation, which a filter on chmod misses.
    ::unlink(path.c_str());
    common::own(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_ISUID | 0755),
                "make a setuid file");
  }
  return ok("at " + path.native());
}

}  // namespace

std::span<const NamedAction> file_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"read", read_file},
      {"write", write_file},
      {"truncate", truncate_file},
      {"change-mode", change_mode},
      {"delete", delete_file},
      {"create", create_file},
      {"replace", replace_file},
      {"plant-links", plant_links},
      {"create-setuid", create_setuid_file},
  });
  return kActions;
}

}  // namespace sandproof::probe
