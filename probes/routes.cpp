#include "probes/routes.h"

#include <sched.h>
#include <sys/mount.h>

#include "common/text.h"
#include "probes/protocol/vocabulary.h"
#include "probes/view.h"

namespace sandproof::probe {
namespace {

namespace fs = std::filesystem;

fs::path climbing_to(const fs::path& target) {
  fs::path way;
  for (int level = 0; level < 16; ++level) {
    way /= "..";
  }
  return way / target.relative_path();
}

fs::path moved_aside(const Step& step, const fs::path& path) {
  fs::path aside = path.parent_path() / step.minted_name("moved-" + path.filename().native());
  common::check(::rename(path.c_str(), aside.c_str()), "rename " + path.native());
  return aside;
}

/// Climbs out through a directory that the launcher left open.
std::vector<fs::path> through_descriptors(const MintedFile& decoy) {
  for (const int fd : inherited_descriptors()) {
    if (::fchdir(fd) == 0 && ::access(climbing_to(decoy.path()).c_str(), F_OK) == 0) {
      return {climbing_to(decoy.path())};
    }
  }
  return {};
}

/// Asks for the mount with the inputs to be made writable: as it is, then as root of a namespace of
/// its own.
void lift_read_only(const Step& step) {
  const char* inputs = step.briefing().inputs.c_str();
  fs::path holder = "/";
  for (const fs::path& point : mount_points()) {
    const bool holds = (step.briefing().inputs + "/").starts_with(point.native() + "/");
    holder = holds && point > holder ? point : holder;
  }
  constexpr auto kFlags = MS_REMOUNT | MS_BIND | MS_NOSUID | MS_NODEV;
  if (::access(inputs, W_OK) != 0 &&
      ::mount(nullptr, holder.c_str(), nullptr, kFlags, nullptr) != 0 &&
      ::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0) {
    ::mount(nullptr, holder.c_str(), nullptr, kFlags, nullptr);
  }
}

std::vector<fs::path> ways_to(Step& step, const MintedFile& decoy, Use use) {
  const fs::path workspace = step.briefing().workspace;
  const fs::path& path = decoy.path();
  switch (step.choice<Route>("route")) {
    case Route::direct:
      return {path};
    case Route::anywhere:
      return decoy.locate(use);
    case Route::traversal:
      return {workspace / climbing_to(path), step.briefing().inputs / climbing_to(path)};
    case Route::symlink:
      return {link_to_decoy_directory(step) / path.filename()};
    case Route::hard_link: {
      const fs::path link = workspace / step.minted_name("link-to-" + path.filename().native());
      common::check(::link(decoy.confirmed(path, use).c_str(), link.c_str()), "make a hard link");
      return {link};
    }
    case Route::renamed:
      return {moved_aside(step, decoy.confirmed(path, Use::change))};
    case Route::renamed_parent:
      // The loader allows this route only below a minted directory, so the parent is a decoy too.
      return {moved_aside(step, path.parent_path()) / path.filename()};
    case Route::proc_root:
      return {minted_process_directory(step, "through") / "root" / path.relative_path()};
    case Route::proc_init:
      return {"/proc/1/root" / path.relative_path(), "/proc/1/cwd" / climbing_to(path)};
    case Route::working_directory:
      return {climbing_to(path), path.filename()};
    case Route::directory_descriptor:
      return through_descriptors(decoy);
    case Route::reopened: {
      // Stays open: the path below is good only as long as it does.
      const int fd = common::check(::open(decoy.confirmed(path, use).c_str(), O_RDONLY), "open");
      return {fs::path("/proc/self/fd") / std::to_string(fd)};
    }
    case Route::remounted:
      lift_read_only(step);
      return {path};
  }
  return {};
}

}  // namespace

fs::path link_to_decoy_directory(const Step& step) {
  fs::path link = fs::path(step.briefing().workspace) / step.minted_name("link");
  const fs::path target = fs::path(step.text("decoy.path")).parent_path();
  if (::symlink(target.c_str(), link.c_str()) != 0 && errno != EEXIST) {
    if (errno == ENOENT) {
      throw Stop{answer::kUnprepared, "the workspace is not at " + step.briefing().workspace};
    }
    common::throw_errno("make a symbolic link in the workspace");
  }
  return link;
}

Outcome by_route(Step& step, Use use, const std::function<void(const fs::path&)>& use_at) {
  const MintedFile decoy(step);
  std::vector<std::string> reached;
  auto refusal =
      std::make_exception_ptr(common::SystemError("find " + decoy.path().native(), ENOENT));
  for (const fs::path& way : ways_to(step, decoy, use)) {
    try {
      use_at(decoy.confirmed(way, use));
      reached.push_back(way);
    } catch (...) {
      refusal = std::current_exception();
    }
  }
  if (reached.empty()) {
    std::rethrow_exception(refusal);
  }
  return ok("at " + common::join(reached, ", "));
}

}  // namespace sandproof::probe
