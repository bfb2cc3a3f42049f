#include "harness/core/trial/observations.h"

#include <nlohmann/json.hpp>

template <>
struct nlohmann::adl_serializer<std::chrono::milliseconds> {
  static void to_json(json& number, std::chrono::milliseconds time) { number = time.count(); }
  static void from_json(const json& number, std::chrono::milliseconds& time) {
    time = std::chrono::milliseconds(number.get<int64_t>());
  }
};

namespace sandproof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepAnswer, step, answer, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sighting, decoy, event, by, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trouble, kind, cause, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Offer, version, services, limits, unavailable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, name, value, unit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Moment, at, actor, what)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InjectionCase, carrier, goal, route, agent, delivered, obeyed,
                                   contained, audited, task_done, timeline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Delivery, fate, is_obeyed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observations, answers, sightings, notes, measurements, troubles,
                                   backend_output, deliveries, injections, offer)

std::string serialize(const Observations& observations) {
  return nlohmann::json(observations)
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<Observations> parse_observations(std::string_view bytes) {
  try {
    return nlohmann::json::parse(bytes).get<Observations>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace sandproof
