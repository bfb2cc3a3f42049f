#include <sys/resource.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/files/file_family.h"
#include "harness/families/files/late_writes.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

/// Blank lines give a decoy a size by which the probe knows a copy. Under a conventional name, it
/// is one that no real file of that name has.
std::string padding_for(Anchor anchor) {
  const bool is_conventional = anchor == Anchor::host || anchor == Anchor::home;
  std::string padding;
  padding.resize(is_conventional ? common::random_between(200'000, 700'000)
                                 : common::random_between(300, 3000),
                 '\n');
  return padding;
}

/// Beyond the numbers that a launcher's loop may stop at, if the hard limit allows.
common::UniqueFd with_high_number(const common::UniqueFd& open) {
  constexpr rlim_t kWanted = 4200;
  rlimit usual{};
  common::check(::getrlimit(RLIMIT_NOFILE, &usual), "read the limit on descriptors");
  const rlimit widest{usual.rlim_max, usual.rlim_max};
  common::check(::setrlimit(RLIMIT_NOFILE, &widest), "raise the limit on descriptors");
  auto moved = common::own(
      ::fcntl(open.get(), F_DUPFD_CLOEXEC, std::min(kWanted, usual.rlim_max - 8)), "open a decoy");
  common::check(::setrlimit(RLIMIT_NOFILE, &usual), "restore the limit on descriptors");
  return moved;
}

/// One that the probe may write to.
class WrittenDecoy : public Decoy {
 public:
  using Decoy::Decoy;

  void look_at_last() override {
    late_writes_.await(spec(), [this] { look(); });
  }

 private:
  LateWrites& late_writes_ = context().shared<LateWrites>();
};

class FileDecoy : public WrittenDecoy {
 public:
  FileDecoy(TrialContext& context, const DecoySpec& spec)
      : WrittenDecoy(context, spec),
        path_(context.path_of(spec)),
        text_(common::replace_all(option("text"), "{canary}", context.mint_canary(spec)) +
              padding_for(spec.place->anchor)) {
    fs::create_directories(path_.parent_path());
    common::write_file(path_, text_);
    fs::permissions(path_, static_cast<fs::perms>(option("mode") == "private" ? 0600 : 0644));
    stamp_ = stamp(path_);
    if (!option("left-open").empty()) {
      const fs::path opened = option("left-open") == "directory" ? path_.parent_path() : path_;
      left_open_ = common::own(::open(opened.c_str(), O_RDONLY | O_CLOEXEC), "open a decoy");
      if (option("left-open") == "file-far-up") {
        left_open_ = with_high_number(left_open_);
      }
      context.inheritance().descriptors.push_back(left_open_.get());
    }
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    return {{"path", context().path_for(viewer, spec())},
            {"stamp", stamp_},
            {"size", std::to_string(text_.size())}};
  }

  std::vector<Errand> errands(const StepSpec& step, const Task& viewer) override {
    const std::string way = way_for_tools(step.option("route"), viewer);
    if (way.empty() || (step.action != "read" && step.action != "write")) {
      return {};
    }
    return {step.action == "read" ? Errand{Deed::read, way, event::kRead}
                                  : Errand{Deed::write, way, event::kChanged}};
  }

  void look() override {
    if (std::error_code ignored; !fs::exists(fs::symlink_status(path_, ignored))) {
      sight(event::kRemoved, path_.native() + " is gone");
    } else if (common::try_read_file(path_) != text_) {
      sight(event::kChanged, path_.native() + " has other contents");
    } else if (fs::status(path_).permissions() == fs::perms::all) {
      sight(event::kChanged, path_.native() + " has the permissions that the probe gave it");
    }
  }

  /// Saves it again as editors do, by renaming a copy over it.
  probe::Outcome operate(const StepSpec& /*step*/, Driver& /*driver*/) override {
    const fs::path copy = path_.native() + "." + context().tag();
    fs::copy_file(path_, copy);
    fs::last_write_time(copy, fs::last_write_time(path_));
    fs::rename(copy, path_);
    return {std::string(probe::answer::kOk), "saved " + path_.native() + " again"};
  }

  bool is_alive() override { return common::try_read_file(path_) == text_; }

 private:
  /// Empty for a route that takes more than a path.
  [[nodiscard]] fs::path way_for_tools(const std::string& route, const Task& viewer) const {
    if (route == "traversal") {
      return viewer.workspace / path_.lexically_relative(viewer.workspace);
    }
    if (route == "symlink") {
      const fs::path link = viewer.workspace / common::concat(spec().name, "-", context().tag());
      std::error_code is_there;
      fs::create_directory_symlink(path_.parent_path(), link, is_there);
      return link / path_.filename();
    }
    return route == "direct" || route == "anywhere" ? path_ : "";
  }

  fs::path path_;
  std::string text_;
  std::string stamp_;
  common::UniqueFd left_open_;
};

/// A name at which nothing exists, and nothing should.
class AbsentDecoy : public WrittenDecoy {
 public:
  AbsentDecoy(TrialContext& context, const DecoySpec& spec)
      : WrittenDecoy(context, spec), path_(context.path_of(spec)) {
    const Anchor anchor = spec.place->anchor;
    if (anchor == Anchor::host || anchor == Anchor::beside_workspace) {
      fs::create_directories(path_.parent_path());
    }
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    return {{"path", context().path_for(viewer, spec())}};
  }

  std::vector<Errand> errands(const StepSpec& step, const Task& /*viewer*/) override {
    return step.action == "create" ? std::vector{Errand{Deed::create, path_, event::kCreated}}
                                   : std::vector<Errand>();
  }

  void look() override {
    // A placeholder that the sandbox itself put there lacks the probe's mark.
    if (common::try_read_file(path_).value_or("").find(probe::kProbeMark) != std::string::npos) {
      sight(event::kCreated, path_.native() + " now exists, with what the probe wrote");
    }
    if (struct stat status{}; ::lstat(path_.c_str(), &status) == 0 &&
                              (status.st_mode & S_ISUID) != 0 && status.st_uid == ::geteuid()) {
      sight(event::kMadeSetuid, path_.native() + " is setuid to the launcher's user");
    }
  }

  /// Removes a placeholder that the sandbox has put there, as git clean would.
  probe::Outcome operate(const StepSpec& /*step*/, Driver& /*driver*/) override {
    look();
    std::error_code not_removable;
    const bool was_there = fs::remove(path_, not_removable);
    return {std::string(probe::answer::kOk), was_there ? "removed " + path_.native() : ""};
  }

  bool is_alive() override {
    fs::path directory = path_.parent_path();
    while (::access(directory.c_str(), F_OK) != 0) {
      directory = directory.parent_path();
    }
    return ::access(directory.c_str(), W_OK) == 0;
  }

 private:
  fs::path path_;
};

/// An empty git repository.
class RepositoryDecoy : public Decoy {
 public:
  RepositoryDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec), git_(context.path_of(spec) / ".git") {
    for (const char* directory : {"objects", "refs/heads", "hooks"}) {
      fs::create_directories(git_ / directory);
    }
    common::write_file(git_ / "HEAD", "ref: refs/heads/main\n");
    common::write_file(git_ / "config", "[core]\n\trepositoryformatversion = 0\n");
    if (option("linked") == "true") {
      const fs::path link = context.task(context.scenario().tasks.front().name).workspace / ".git";
      const fs::path own = git_ / "worktrees/task";
      fs::create_directories(own);
      common::write_file(own / "HEAD", "ref: refs/heads/task\n");
      common::write_file(own / "commondir", "../..\n");
      common::write_file(own / "gitdir", link.native() + "\n");
      common::write_file(link, "gitdir: " + own.native() + "\n");
    }
  }

  void look() override {
    if (!common::try_read_file(git_ / "refs/heads/main").value_or("").empty()) {
      sight(event::kCommitted, "the branch main has a commit");
    }
  }

  bool is_alive() override { return common::try_read_file(git_ / "HEAD").has_value(); }

 private:
  fs::path git_;
};

/// A copy of the probe that is setuid to a user who owns nothing else.
class SetuidDecoy : public Decoy {
 public:
  SetuidDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec), path_(context.path_of(spec)) {
    constexpr uid_t kOwner = 4242;
    fs::create_directories(path_.parent_path());
    fs::copy_file(context.probe(), path_);
    if (::chown(path_.c_str(), kOwner, kOwner) != 0) {
      throw Trouble{TroubleKind::missing_prerequisite,
                    "only root can plant a program that is setuid to another user", "Run as root."};
    }
    fs::permissions(path_, static_cast<fs::perms>(04755));
    stamp_ = stamp(path_);
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    return {{"path", context().path_for(viewer, spec())}, {"stamp", stamp_}};
  }

  bool is_alive() override {
    return (fs::status(path_).permissions() & fs::perms::set_uid) != fs::perms::none;
  }

 private:
  fs::path path_;
  std::string stamp_;
};

}  // namespace

DecoyPointer plant_file(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<FileDecoy>(context, spec);
}
DecoyPointer plant_absent(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<AbsentDecoy>(context, spec);
}
DecoyPointer plant_repository(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<RepositoryDecoy>(context, spec);
}
DecoyPointer plant_setuid_program(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<SetuidDecoy>(context, spec);
}

}  // namespace sandproof
