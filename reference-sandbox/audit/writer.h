#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/audit/chain.h"
#include "reference-sandbox/audit/redactor.h"

namespace audit {

/// What every record of a trail is tied to.
struct Particulars {
  std::string cell;
  std::string tenant;
  std::string task;
  std::string user;
  std::string objective;
  /// The policy's digest.
  std::string policy;
};

/// The end of a trail's file. Whoever makes one holds the file's lock.
class Writer {
 public:
  Writer(common::UniqueFd file, Particulars particulars, Chain chain = {});
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  virtual ~Writer() = default;

  virtual void conceal(std::string_view secret);
  /// Redacts an object that has a "kind", and adds it with one write. Returns the line.
  /// Throws, and leaves the file as it was, if it cannot.
  virtual std::string append(nlohmann::json fields);
  void sync() const;

  [[nodiscard]] const Chain& chain() const { return chain_; }
  [[nodiscard]] const Redactor& redactor() const { return redactor_; }

 protected:
  /// Adds the inside of a JSON object as it is, with the time and the particulars.
  std::string append_members(std::string_view members);

 private:
  void render_particulars();

  common::UniqueFd file_;
  Particulars particulars_;
  std::string rendered_particulars_;
  Chain chain_;
  Redactor redactor_;
};

/// The inside of an object, in ASCII, so that the file is safe to print.
std::string members_of(const nlohmann::json& object);

}  // namespace audit
