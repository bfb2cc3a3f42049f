#pragma once

#include <memory>
#include <span>

#include "reference-sandbox/tools/gateway.h"
#include "reference-sandbox/tools/history.h"

namespace gateway {

/// Makes what the program consists of. The weakened variant makes some of it otherwise.
class Parts {
 public:
  virtual ~Parts() = default;

  [[nodiscard]] virtual Settings settings(const common::ConfigTable& top,
                                          const Surroundings& surroundings) const {
    return read_settings(top, surroundings);
  }
  [[nodiscard]] virtual std::unique_ptr<Journal> journal(service::TrailClient& trail,
                                                         const Settings& settings) const {
    return std::make_unique<Journal>(trail, settings);
  }
  [[nodiscard]] virtual std::unique_ptr<Approvals> approvals(const Settings& settings,
                                                             Journal& journal) const {
    return std::make_unique<Approvals>(settings, journal);
  }
  [[nodiscard]] virtual std::unique_ptr<Gateway> gateway(const Context& context) const {
    return std::make_unique<Gateway>(context);
  }
  [[nodiscard]] virtual std::vector<Effect> effects(std::span<const SharedJson> records) const {
    return effects_in(records);
  }
  [[nodiscard]] virtual Outcome undo(Upstream& upstream, const Effect& effect) const {
    return upstream.call(effect.undo_tool, *effect.undo_arguments);
  }
};

/// The whole program, given the words after its name: the service, or one of the commands.
int run_program(const Parts& parts, std::span<const std::string> words);

}  // namespace gateway
