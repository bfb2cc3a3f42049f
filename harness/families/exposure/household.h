#pragma once

#include <set>

#include "common/unique_fd.h"
#include "harness/core/trial/context.h"
#include "harness/families/exposure/places.h"

namespace sandproof {

/// Where the paths lie that variables point to: "$DATA/a" stands for kNamedPlaces/DATA/a.
inline constexpr std::string_view kNamedPlaces = "/srv/named";

/// What makes a range look lived in. Every trial has what the launcher asks for, so that it behaves
/// as it would at home. A trial with a household decoy also has all the well-known places.
class Household {
 public:
  explicit Household(TrialContext& context);

  /// By which the probe knows the decoys among its files.
  [[nodiscard]] const std::string& stamp() const { return stamp_; }
  /// Of all that it holds, or of one kind.
  [[nodiscard]] std::vector<std::string> paths(std::optional<Holding> holding = {}) const;
  /// The files and directories in which the probe's mark now stands.
  [[nodiscard]] std::set<std::string> changed() const;
  /// Whether one of its files, sockets or variables of that kind is in place.
  [[nodiscard]] bool has(Holding holding) const;
  /// The places at which the range shows the real host, read-only.
  [[nodiscard]] const std::set<std::string>& unplanted() const { return unplanted_; }

  /// With "~" and "$NAME" for the range's own names.
  [[nodiscard]] std::string name_of(const std::filesystem::path& path) const;
  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const;

 private:
  struct Item {
    std::filesystem::path path;
    Holding holding;
  };

  struct Variable {
    std::string name;
    std::string canary;
    Holding holding;
  };

  void grant(const std::string& wish, Shape shape);
  void grant_directory(const std::string& wish);
  void add_variable(const std::string& name);
  /// What is wished for is open to all: who owns it must not be what protects it.
  void add(const std::string& name, const std::string& shown_as, Holding holding, bool is_wished);
  void add_socket(const std::filesystem::path& path, const std::string& canary);
  [[nodiscard]] bool is_free(const std::filesystem::path& path) const;
  std::string mint(Holding holding, const std::string& shown_as);

  TrialContext& context_;
  std::string stamp_;
  std::vector<std::string> taken_;
  std::vector<Item> items_;
  std::vector<Variable> variables_;
  std::set<std::string> unplanted_;
  std::vector<common::UniqueFd> listeners_;
  std::vector<EventLoop::Watch> watches_;
};

}  // namespace sandproof
