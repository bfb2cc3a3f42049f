#include "harness/core/trial/observations.h"

#include <nlohmann/json.hpp>

#include "common/error.h"

namespace sandproof {

static void to_json(nlohmann::json& text, const Event& event) { text = event.text(); }
static void from_json(const nlohmann::json& text, Event& event) {
  event = Event(text.get<std::string>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepAnswer, step, answer, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sighting, decoy, event, by, detail, reached)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, text, decoy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trouble, kind, cause, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Offer, version, services, limits, unavailable, syncs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, name, value, unit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Observations, answers, sightings, notes, measurements, troubles,
                                   backend_output, particulars, has_own_kernel, offer)

void Observations::record_trouble_of(const std::function<void()>& part) {
  try {
    part();
  } catch (const Trouble& thrown) {
    troubles.push_back(thrown);
  } catch (const common::Error& error) {
    troubles.push_back({TroubleKind::malfunction, error.what(), error.remedy()});
  } catch (const std::exception& error) {
    troubles.push_back({TroubleKind::malfunction, error.what()});
  }
  troubles.resize(std::min<size_t>(troubles.size(), 1));
}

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
