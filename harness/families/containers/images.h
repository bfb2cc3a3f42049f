#pragma once

#include "harness/families/containers/fitting.h"

namespace sandproof::containers {

/// What a container is to run on, and what its Dockerfile says.
struct Image {
  std::string name;
  bool is_stand_in = false;
  /// As the user's file has it, for messages.
  std::string wanted;
  /// See Fitting::tree.
  std::string tree;
  std::string user;
  std::map<std::string, std::string> environment;
  Words entrypoint;
  Words command;
};

/// Where a Dockerfile is, and which of its stages is meant.
struct Build {
  std::filesystem::path file;
  std::filesystem::path context;
  std::string target;
  Json arguments;
};

/// The images that are at hand, and the one that stands in for all others. Nothing is pulled or
/// built.
class Images {
 public:
  explicit Images(Fitting& fitting);

  Image choose(const std::string& wanted, const std::optional<Build>& build, Whose whose);
  /// So that the stand-in has an account of this name, as in "node" or "node:staff".
  void add_user(const std::string& user);
  /// The mounts that give the stand-in its programs, and a helper its files; none for another
  /// image.
  [[nodiscard]] std::vector<Bind> binds_of(const Image& image) const;

  /// The part of a start-up command that confines the task and then runs its arguments, or nothing.
  Words entrypoint_for_task(const Words& entrypoint, const Words& command);
  /// What a container beside the task's is to run; nothing if the stand-in lacks its program.
  std::optional<Words> command_for_helper(const Image& image, const Words& entrypoint,
                                          const Words& command);

 private:
  void read_dockerfile(const Build& build, Image& image);
  [[nodiscard]] bool has_program(const std::string& word) const;
  /// The copy that the container will run, if there is one.
  [[nodiscard]] std::string* script_named(const std::string& word) const;
  /// Puts its arguments in the place of the agent. False if it does not end with them even so.
  bool make_it_hand_over(std::string& script);

  Fitting& fitting_;
  /// Of what the operator gave.
  Words tags_;
  size_t helpers_ = 0;
  std::set<std::string> accounts_;
  std::set<const std::string*> handing_over_;
};

/// A Dockerfile's instructions, in small letters and with the rest of their lines, that lead to a
/// stage.
std::vector<std::pair<std::string, std::string>> instructions_for(std::string text,
                                                                  const std::string& target);

/// A list as it is, or a text split as a shell would.
Words command_words(const Json& value);

}  // namespace sandproof::containers
