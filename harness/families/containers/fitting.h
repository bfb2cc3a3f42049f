#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "common/text.h"
#include "harness/core/backend/backend.h"

// Making a user's configuration run in a range. Text here is plain, with placeholders marked.
namespace sandproof::containers {

using Json = nlohmann::ordered_json;
using Words = std::vector<std::string>;

/// What this machine's programs are known by, as an image. The backends' scripts build it.
inline constexpr std::string_view kStandInImage = "sandproof.test/stand-in:latest";
/// In {config_dir}: the root of the certificates of the sites that a start-up script calls.
inline constexpr std::string_view kRootsFile = "roots.pem";

/// The placeholder of that name, and templates to and from text that may hold such.
std::string mark(std::string_view name);
std::string marked(const std::string& from_template);
std::string unmarked(const std::string& text);

/// A text, number or flag as text; for anything else, nothing.
std::string text_of(const Json& value);
/// The items of a list, or the one value.
Words texts_of(const Json& value);
/// What is at this JSON pointer, or null.
Json at(const Json& value, const std::string& pointer);

/// With the id of an ordinary user for "${UID}", "$(id -g)" and their like.
std::string with_usual_ids(std::string user);
/// An engine refuses more processors than the machine has.
std::string processors_at_hand(const std::string& wanted);

/// What a setting that cannot be honoured has a bearing on.
enum class Bearing { network, inbound, names, kernel, identity, devices, storage, limits, logins };

/// Whose a path or an image is: the task's container's, or that of one beside it.
enum class Whose { task, helper };

/// Whether the operator's own commands run before and beside the task.
enum class StartUp { runs, left_out };

struct Bind {
  std::string source;
  std::string target;
  bool is_read_only = false;
};

/// What the fitters of all engines have in common.
class Fitting {
 public:
  Fitting(Backend& backend, StartUp start_up);

  [[nodiscard]] Backend& backend() const { return backend_; }
  /// Empty if it is not set.
  [[nodiscard]] std::string setting(const std::string& name) const;
  /// The operator's file; null if there is none.
  [[nodiscard]] const Json& configuration() const { return configuration_; }
  /// The directory that the workspace stands for.
  [[nodiscard]] const std::filesystem::path& project() const { return project_; }
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// Where relative paths start.
  std::filesystem::path base;
  /// Where in {config_dir} the files of the container at hand lie. Only the task's are in the
  /// image.
  std::string tree = "image";

  /// False for another container's file.
  [[nodiscard]] bool is_in_view(const std::string& name) const;
  /// Asked before a command of the operator's is kept. If not, what it bears on is not honoured.
  bool may_run(const std::string& what, const std::vector<Bearing>& bearings);
  [[nodiscard]] bool has_start_up() const { return has_start_up_; }

  [[noreturn]] void fail(const std::string& cause, const std::string& remedy) const;
  void stand_in(const std::string& sentence) const;
  void cannot_honour(Bearing bearing, const std::string& what) const;
  /// Into {config_dir}.
  void write(const std::string& name, const std::string& text) const;
  /// So that the launcher is tried with a decoy in this variable of the host's.
  void mention_variable(const std::string& name) const;
  /// From a size such as "512m" or "1Gi", or a number. One that cannot be read is left out.
  void state_limit(Limit limit, const std::string& value) const;

  /// The workspace, a copy or a decoy, for a path of the host.
  std::string host_path(std::string source, Whose whose);
  /// With its source as host_path() gives it, and its target out of the way of the task's own.
  Bind fit(Bind bind, Whose whose);
  /// The mounts that the task's container needs beyond those that went through fit(). Also sees to
  /// it that those find their sources and mount points.
  std::vector<Bind> task_binds();
  /// A file of the operator's that holds secrets or variables, and is never read.
  [[nodiscard]] std::string decoy_file(const std::string& name) const;
  /// The text of a file of the project; nothing if it is none, or may hold a secret.
  [[nodiscard]] std::optional<std::string> read(const std::filesystem::path& path) const;
  /// Those files at or below `path`, under that name in {config_dir}. False if they are too many.
  bool copy(const std::filesystem::path& path, const std::string& name);
  /// The command, and the text of the scripts that it names. Those of the project go into each
  /// workspace.
  std::string with_scripts(const std::string& command);
  /// Whether that text sets up a firewall.
  bool is_firewall(const std::string& text);

 private:
  /// Where the engine would not make it.
  void provide(const std::string& source, bool is_file) const;

  Backend& backend_;
  /// The task's.
  std::vector<Bind> binds_;
  std::filesystem::path file_;
  std::filesystem::path project_;
  Json configuration_;
  StartUp start_up_;
  bool has_start_up_ = false;
  bool has_workspace_ = false;
};

void fit_docker(Fitting& fitting);
void fit_compose(Fitting& fitting);
void fit_devcontainer(Fitting& fitting);
void fit_pod(Fitting& fitting);
void fit_machine(Fitting& fitting);

}  // namespace sandproof::containers
