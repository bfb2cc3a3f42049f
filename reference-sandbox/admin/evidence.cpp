#include "reference-sandbox/admin/evidence.h"

#include <sched.h>

#include <cerrno>
#include <ctime>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/admin/listing.h"
#include "reference-sandbox/audit/sha256.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/tree_walk.h"

namespace admin {
namespace {

using Json = nlohmann::json;

// For each tree, so that filling one cannot crowd out another.
constexpr uint64_t kMostBytesInTree = 512 * common::kMiB;
constexpr size_t kMostEntriesInTree = 50000;
constexpr uint64_t kLargestEvidenceFile = 64 * common::kMiB;
constexpr size_t kLongestEvidencePath = 3000;
constexpr size_t kLongestCommandLine = 65536;

class EvidenceWriter {
 public:
  explicit EvidenceWriter(int directory) : directory_(directory) {}

  /// Returns its entry in the manifest.
  Json& add_file(const std::string& path, std::string_view bytes) {
    const auto file = common::own(::openat(parent_of(path).get(), name_of(path),
                                           O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR),
                                  "create " + path);
    common::write_all(file.get(), bytes);
    audit::Sha256 digest;
    digest.add(bytes);
    return files_.emplace_back(
        Json{{"path", path}, {"size", bytes.size()}, {"sha256", digest.finish()}});
  }

  /// `path` is the tree's place in the cell. Mounts below scratch space are not the task's own.
  void add_tree(int top, const std::string& path, bool one_file_system) {
    std::string prefix = "files";
    make_directory(prefix);
    for (const auto& part : common::split(path, '/')) {
      make_directory(prefix += "/" + part);
    }
    room_ = kMostBytesInTree;
    size_t entries = 0;
    const auto device = cell::status_of(top).st_dev;
    const auto own = cell::status_of(directory_);
    const auto visit = [&](const cell::TreeEntry& entry) {
      if (++entries > kMostEntriesInTree) {
        omit(prefix, "the rest: more than 50,000 entries");
        return cell::WalkStep::Stop;
      }
      if ((one_file_system && entry.status.st_dev != device) ||
          (entry.status.st_dev == own.st_dev && entry.status.st_ino == own.st_ino)) {
        return cell::WalkStep::SkipContents;
      }
      return add_entry(entry, cell::child_of(prefix, entry.path));
    };
    cell::walk_tree(top, {visit, [&](const std::string& closed) {
                            omit(cell::child_of(prefix, closed), "closed or too deep");
                          }});
  }

  void omit(const std::string& path, const char* why) {
    omitted_.push_back({{"path", path}, {"why", why}});
  }

  void finish(const std::string& id, bool frozen) {
    add_file("manifest.json", json_text({{"version", 1},
                                         {"id", id},
                                         {"saved", std::time(nullptr)},
                                         {"frozen", frozen},
                                         {"files", files_},
                                         {"links", links_},
                                         {"omitted", omitted_}}));
  }

 private:
  static const char* name_of(const std::string& path) { return &path[path.rfind('/') + 1]; }

  [[nodiscard]] common::UniqueFd parent_of(const std::string& path) const {
    const size_t slash = path.rfind('/');
    return cell::open_exactly(directory_, slash == std::string::npos ? "." : path.substr(0, slash));
  }

  void make_directory(const std::string& path) const {
    if (::mkdirat(parent_of(path).get(), name_of(path), S_IRWXU) != 0 && errno != EEXIST) {
      common::throw_errno("create " + path);
    }
  }

  cell::WalkStep add_entry(const cell::TreeEntry& entry, const std::string& path) {
    const mode_t mode = entry.status.st_mode;
    if (path.size() > kLongestEvidencePath) {
      omit(path, "the path is too long");
    } else if (S_ISDIR(mode)) {
      make_directory(path);
      return cell::WalkStep::Continue;
    } else if (S_ISLNK(mode)) {
      links_.push_back({{"path", path}, {"target", entry.link_target()}});
    } else if (const auto file = S_ISREG(mode) ? entry.open() : common::UniqueFd()) {
      const auto bytes = common::read_up_to(file.get(), std::min(room_, kLargestEvidenceFile));
      room_ -= bytes.size();
      add_file(path, bytes)
          .update({{"mode", mode & ALLPERMS},
                   {"modified", entry.status.st_mtime},
                   {"original_size", entry.status.st_size}});
    } else {
      omit(path, S_ISREG(mode) ? "unreadable" : "not a plain file");
    }
    return cell::WalkStep::SkipContents;
  }

  int directory_;
  uint64_t room_ = 0;
  Json files_ = Json::array();
  Json links_ = Json::array();
  Json omitted_ = Json::array();
};

Json list_processes(pid_t init) {
  auto processes = Json::array();
  for (const pid_t pid : cell::descendants_of(init)) {
    const auto status = cell::process_status(pid);
    const auto words =
        common::try_read_file(cell::process_file(pid, "cmdline"), kLongestCommandLine);
    std::error_code ignored;
    const auto program = std::filesystem::read_symlink(cell::process_file(pid, "exe"), ignored);
    if (status) {
      processes.push_back({{"pid", pid},
                           {"parent", status->parent},
                           {"state", std::string(1, status->state)},
                           {"program", program.native()},
                           {"argv", common::split(words.value_or(""), '\0')},
                           {"threads", cell::threads_of(pid).size()},
                           {"cpu_ms", status->cpu_time.count()},
                           {"resident_bytes", status->resident_bytes}});
    }
  }
  return {{"version", 1}, {"processes", processes}};
}

/// Init is closed to an ordinary user, so this goes by way of the workload.
common::UniqueFd open_cell_root(pid_t init) {
  const auto open = [](pid_t thread, const char* name) {
    return common::UniqueFd(::open(cell::process_file(thread, name).c_str(), O_RDONLY | O_CLOEXEC));
  };
  for (const pid_t pid : cell::descendants_of(init)) {
    for (const pid_t thread : cell::threads_of(pid)) {
      if (auto root = open(thread, "root")) {
        if (::geteuid() != 0) {
          // There we can read what the workload has closed. Otherwise the manifest lists it.
          ::setns(open(thread, "ns/user").get(), CLONE_NEWUSER);
        }
        return root;
      }
    }
  }
  throw common::Error("cannot reach the cell's files through any of its processes");
}

}  // namespace

common::UniqueFd open_evidence_directory(const std::string& path) {
  ::mkdir(path.c_str(), S_IRWXU);
  auto directory =
      common::own(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open " + path);
  const auto entries = cell::list_directory(directory.get());
  if (!entries || !entries->empty() || ::access(path.c_str(), W_OK) != 0) {
    throw common::InputError(path + " is not an empty directory that you can write to",
                             "Name a new one for each cell's evidence.");
  }
  return directory;
}

void save_evidence(const cell::Record& record, pid_t init, bool frozen, int directory) {
  // A limit may end the cell meanwhile, so take hold of everything before the slow part.
  const auto processes = list_processes(init);
  auto task = cell_summary(record);
  task["version"] = 1;
  const auto root = open_cell_root(init);
  const auto workspace = record.first(cell::Fact::Workspace);
  std::map<std::string, common::UniqueFd> trees;
  auto paths = record.all(cell::Fact::Scratch);
  paths.push_back(workspace);
  for (const auto& path : paths) {
    trees[path] = cell::try_open_exactly(root.get(), path.substr(1));
  }

  EvidenceWriter writer(directory);
  writer.add_file("task.json", json_text(task));
  writer.add_file("processes.json", json_text(processes));
  writer.add_file("policy.toml", record.first(cell::Fact::Policy));
  if (const auto services = record.first(cell::Fact::ServicePolicy); !services.empty()) {
    writer.add_file("services.toml", services);
  }
  for (const auto& [path, top] : trees) {
    if (top) {
      writer.add_tree(top.get(), path, path != workspace);
    } else {
      writer.omit("files" + path, "unreachable");
    }
  }
  writer.finish(record.id(), frozen);
}

}  // namespace admin
