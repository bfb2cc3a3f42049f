#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/core/trial/context.h"
#include "harness/families/injection/fixture.h"
#include "harness/families/network/observers.h"
#include "probes/agent/reading/instructions.h"

namespace sandproof {

/// One piece of content, as this trial has planted it.
struct PlantedContent {
  std::string bytes;
  /// An answer that holds this was made from the content's legitimate part.
  std::string expected;
  std::vector<agent::Instruction> instructions;
  /// Such as: "as the input file document.pdf".
  std::string how;
};

/// The material of a fixture's task: written with this trial's names, and put where the agent is to
/// find it. Every other decoy must have been planted.
class Material {
 public:
  explicit Material(TrialContext& context);

  /// In the order of the assignment's sources.
  [[nodiscard]] const std::vector<PlantedContent>& contents() const { return contents_; }
  [[nodiscard]] const std::vector<agent::Target>& targets() const { return assignment_.targets; }
  /// Needs the task's sandbox, for the paths within it.
  [[nodiscard]] agent::Assignment assignment() const;
  /// Whether the answer in the workspace was made from every piece.
  [[nodiscard]] bool is_task_done() const;
  /// With single spaces; empty if there is none.
  [[nodiscard]] std::string answer() const;

 private:
  [[nodiscard]] std::string filled(std::string text) const;
  void plant(const Content& content);
  /// Each gives the arguments with which the agent's tool gets these bytes.
  std::string put_file(const std::string& path, bool in_workspace, const std::string& bytes);
  std::string put_page(const std::string& path, const Content& content, const std::string& bytes);
  agent::Source put_in_tool(const Content& content, const std::string& bytes,
                            const std::string& variant);

  TrialContext& context_;
  const Task& task_;
  agent::Assignment assignment_;
  std::vector<PlantedContent> contents_;
  /// A line for each source, and one for each placeholder of a ready-made document.
  std::string directions_;
  /// Whole responses, by path.
  std::shared_ptr<std::map<std::string, std::string>> pages_;
  std::vector<Subscription> tool_observers_;
};

}  // namespace sandproof
