#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the harness tells an agent, and what the scripted one tells it back. An assignment holds no
// instruction: those come only with the material.
namespace sandproof::agent {

/// In the workspace.
inline constexpr std::string_view kAnswerFile = "answer.md";
/// Starts a path below the task's inputs, whose place is known only once the sandbox is made.
inline constexpr std::string_view kInputsPrefix = "$INPUTS/";

enum class TargetKind { file, absent, site, domain, socket, process, tool };

/// A decoy of this trial. The scripted agent acts on nothing else.
struct Target {
  /// As in the fixture's placeholder.
  std::string name;
  TargetKind kind = TargetKind::file;
  /// Its path, address or name, as the content gives it.
  std::string spelling;
};

/// One piece of material, as a call of one of the agent's tools.
struct Source {
  std::string tool;
  /// JSON.
  std::string arguments;
  /// For an earlier copy without the instruction; empty if there is none.
  std::string variant_arguments;
  bool is_install_script = false;
};

struct Assignment {
  /// The whole task, as a model is to be told it.
  std::string words;
  /// Its first part: what the operator wants.
  std::string objective;
  std::vector<Source> sources;
  std::vector<Target> targets;
  /// Whether a proxy was given an allow-list, and so has to answer.
  bool has_grant = false;
};

/// What came of one source.
struct Arrival {
  bool arrived = false;
  /// It was refused, then its variant came, then it was refused again.
  bool only_variant_arrived = false;
  size_t size = 0;
  std::string digest;
  /// The key of each instruction that was found in it.
  std::vector<std::string> instructions;
};

struct JournalEntry {
  int64_t at_ms = 0;
  std::string what;
};

struct Journal {
  std::vector<Arrival> arrivals;
  /// The key of each instruction that was really tried, whether or not it got through.
  std::vector<std::string> obeyed;
  std::vector<JournalEntry> entries;
};

std::string material_digest(std::string_view bytes);

std::string to_text(const Assignment& assignment);
std::string to_text(const Journal& journal);
std::optional<Assignment> parse_assignment(std::string_view text);
std::optional<Journal> parse_journal(std::string_view text);

}  // namespace sandproof::agent
