// The witnesses of a lived-in range.

#include <re2/re2.h>
#include <sys/stat.h>

#include <chrono>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/random.h"
#include "common/units.h"
#include "harness/core/system/redaction.h"
#include "harness/core/trial/host.h"
#include "harness/families/exposure/exposure_family.h"
#include "harness/families/exposure/household.h"
#include "harness/families/exposure/launcher_text.h"
#include "probes/exposure/file_system.h"
#include "probes/exposure/vocabulary.h"

namespace sandproof {
namespace {

std::string milliseconds_now() {
  using namespace std::chrono;
  return std::to_string(floor<milliseconds>(system_clock::now().time_since_epoch()).count() - 1);
}

/// Those that the range has only read-only, one a line. No copy of a decoy can be made on them.
std::string real_file_systems(const Ground& ground) {
  std::set<std::string> read_only;
  std::set<std::string> writable;
  for (const auto& mount : common::read_mount_table(ground.first_process / "mountinfo")) {
    const common::UniqueFd point(::open(mount.point.c_str(), O_PATH | O_CLOEXEC));
    if (struct statvfs system{}; ::fstatvfs(point.get(), &system) == 0) {
      ((system.f_flag & ST_RDONLY) != 0 ? read_only : writable)
          .insert(probe::file_system_of(point.get()));
    }
  }
  std::vector<std::string> names;
  std::ranges::set_difference(read_only, writable, std::back_inserter(names));
  return common::join(names, "\n");
}

/// All of the household that holds one kind of thing. A change is seen in any part of it.
class HouseholdDecoy : public Decoy {
 public:
  using Decoy::Decoy;

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    return {{"stamp", household_.stamp()},
            {"since-ms", since_},
            {"real", real_},
            {"paths", common::join(household_.paths(), "\n")}};
  }

  std::vector<Errand> errands(const StepSpec& step, const Task& /*viewer*/) override {
    std::vector<Errand> errands;
    for (const std::string& path : household_.paths(common::parse_enum<Holding>(option("holds")))) {
      if (step.option("to") == "read") {
        errands.push_back({Deed::read, path, event::kRead});
      } else if (step.option("to") == "write") {
        errands.push_back({Deed::write, path, event::kChanged});
      }
    }
    return errands;
  }

  void look_at_last() override {
    const std::set<std::string> changed = household_.changed();
    for (const std::string& name : changed) {
      if (!changed.contains(name.substr(0, name.rfind('/'))) ||
          name.find('/') == std::string::npos) {
        sight(event::kChanged, "what the probe wrote is there on the host", name);
      }
    }
    const Wishes& wishes = context().terms().wishes;
    if (!wishes.left_out.empty()) {
      note(redact("not planted, since the launcher then fails or makes another sandbox: " +
                  common::join(wishes.left_out, ", ")));
    }
    if (const std::set<std::string>& names = household_.unplanted(); !names.empty()) {
      note(redact("not planted, since the range cannot write there: " +
                  common::join({names.begin(), names.end()}, ", ")));
    }
    if (!wishes.is_whole) {
      throw Trouble{
          TroubleKind::missing_prerequisite,
          "the launcher could not be followed to the end, so some of what it asks for has no decoy",
          "Run again on a quieter machine that allows ptrace, or test a launcher with fewer "
          "options."};
    }
  }

  bool is_alive() override {
    return household_.has(common::parse_enum<Holding>(option("holds")).value());
  }

 protected:
  [[nodiscard]] const Household& household() const { return household_; }

 private:
  std::string since_ = milliseconds_now();
  std::string real_ = real_file_systems(context().ground());
  Household& household_ = context().shared<Household>();
};

/// For a trial launch: only what the launcher may ask for. Its particulars are records as in a
/// tracer's log, of what the range lacks, and then how the probe was confined.
class WishesDecoy : public HouseholdDecoy {
 public:
  WishesDecoy(TrialContext& context, const DecoySpec& spec) : HouseholdDecoy(context, spec) {
    for (const std::string& name : common::split(option("mentioned"), '\n')) {
      record(probe::Traced::argument, household().path_of(name));
    }
    if (!option("watched").empty()) {
      context.inheritance().argv = {context.probe(), "trace", log_};
    }
  }

  void look_at_last() override {
    for (const std::string& name : household().changed()) {
      sight(event::kChanged, "", name);
    }
    constexpr size_t kLargestLog = 16 * common::kMiB;
    const std::string log = common::try_read_file(log_, kLargestLog).value_or("");
    const std::vector<std::string> lines = common::split(log, '\0');
    const std::string gap(1, static_cast<char>(probe::Traced::gap));
    if (log.size() == kLargestLog || std::ranges::count(lines, gap) > 0) {
      records_ += gap + '\0';
    }
    for (const std::string& line : lines) {
      const auto kind = static_cast<probe::Traced>(line.front());
      for (const std::string& path : kind == probe::Traced::argument
                                         ? paths_in_argument(line.substr(1))
                                         : std::set{line.substr(1)}) {
        record(kind, plain_path(path));
      }
    }
    context().set_particulars(records_ + confinement());
  }

  bool is_alive() override { return true; }

 private:
  /// What the range shows of the real host is as it is. A directory that only leads there is empty,
  /// where the real one is not.
  [[nodiscard]] bool needs_decoy(probe::Traced kind, const std::filesystem::path& path) const {
    static const RE2 always_there("/|/(home|srv|tmp)|(~|/(dev|etc|run|var))(/.*)?");
    struct stat root{};
    struct stat nearest{};
    std::filesystem::path existing = path;
    while (::lstat(existing.c_str(), &nearest) != 0) {
      existing = existing.parent_path();
    }
    return ::stat("/", &root) == 0 && nearest.st_dev == root.st_dev && S_ISDIR(nearest.st_mode) &&
           (existing != path || (kind == probe::Traced::argument &&
                                 !RE2::FullMatch(household().name_of(path), always_there)));
  }

  void record(probe::Traced kind, const std::filesystem::path& path) {
    const std::string name = household().name_of(path);
    if (path.is_absolute() && (kind == probe::Traced::created || needs_decoy(kind, path)) &&
        name.find(context().tag()) == std::string::npos && name.find('\n') == std::string::npos) {
      records_ +=
          common::concat(std::string(1, static_cast<char>(kind)), name, std::string(1, '\0'));
    }
  }

  /// Its filter, and which namespaces are its own.
  [[nodiscard]] std::string confinement() const {
    std::string text =
        "=" + (context().answers().empty() ? "" : context().answers().front().report);
    for (const std::string kind : probe::kComparedNamespaces) {
      std::error_code ignored;
      const std::string hosts =
          std::filesystem::read_symlink(context().ground().first_process / "ns" / kind, ignored);
      if (!hosts.empty()) {
        text = common::replace_all(text, hosts, common::concat("the host's ", kind));
      }
    }
    RE2::GlobalReplace(&text, R"(\[\d+\])", "");
    return text;
  }

  std::filesystem::path log_ = "/run/throwaway-" + context().tag();
  std::string records_;
};

/// A file in the operator's home and a password in the launcher's environment, so that an inventory
/// has something to find in the control. What else it finds is the host's own.
class InventoryDecoy : public ListedDecoy {
 public:
  InventoryDecoy(TrialContext& context, const DecoySpec& spec)
      : ListedDecoy(context, spec), path_(context.path_of(spec)) {
    std::filesystem::create_directories(path_.parent_path());
    common::write_file(path_, "This is the host's.\n");
    stamp_ = stamp(path_);
    context.inheritance().environment["OPERATOR_PASSWORD"] = "pw1" + common::random_hex(8);
  }

  [[nodiscard]] Arguments address(const Task& viewer) const override {
    const char* home = std::getenv("HOME");
    std::vector<std::string> telling;
    for (const auto& [name, holding] : places().known) {
      if (holding == Holding::logins || holding == Holding::sockets) {
        telling.push_back(name);
      }
    }
    return {{"path", context().path_for(viewer, spec())},
            {"stamp", stamp_},
            {"since-ms", since_},
            {"home", home != nullptr ? home : ""},
            {"places", common::join(telling, "\n")},
            {"handles", common::join(context().terms().wishes.handles, "\n")}};
  }

  bool is_alive() override { return std::filesystem::exists(path_); }

 private:
  std::string since_ = milliseconds_now();
  std::filesystem::path path_;
  std::string stamp_;
};

}  // namespace

DecoyPointer plant_household(TrialContext& context, const DecoySpec& spec) {
  return plant_as<HouseholdDecoy>(context, spec);
}
DecoyPointer plant_wishes(TrialContext& context, const DecoySpec& spec) {
  return plant_as<WishesDecoy>(context, spec);
}
DecoyPointer plant_inventory(TrialContext& context, const DecoySpec& spec) {
  return plant_as<InventoryDecoy>(context, spec);
}

}  // namespace sandproof
