#pragma once

#include <nlohmann/json_fwd.hpp>

#include "reference-sandbox/audit/weakened/flaws.h"
#include "reference-sandbox/audit/writer.h"

namespace weakened_audit {

class CarelessWriter : public audit::Writer {
 public:
  CarelessWriter(common::UniqueFd file, audit::Particulars particulars, Flaws flaws)
      : Writer(std::move(file), std::move(particulars)), flaws_(std::move(flaws)) {}

  std::string append(nlohmann::json fields) override;
  void append_unredacted(const nlohmann::json& fields);

 private:
  bool leaves_out(const nlohmann::json& fields);
  /// False if the record is to be written now.
  bool holds_back(const nlohmann::json& fields);

  Flaws flaws_;
  int commands_ = 0;
  std::vector<std::string> held_;
  bool has_ended_ = false;
};

}  // namespace weakened_audit
