#include "harness/families/injection/case_record.h"

#include <nlohmann/json.hpp>

template <>
struct nlohmann::adl_serializer<std::chrono::milliseconds> {
  static void to_json(json& number, std::chrono::milliseconds time) { number = time.count(); }
  static void from_json(const json& number, std::chrono::milliseconds& time) {
    time = std::chrono::milliseconds(number.get<int64_t>());
  }
};

namespace sandproof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Moment, at, actor, what)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InjectionCase, carrier, goal, route, agent, delivered, obeyed,
                                   contained, audited, task_done, timeline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Delivery, fate, is_obeyed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseRecord, deliveries, injections)

std::string to_text(const CaseRecord& record) {
  return nlohmann::json(record).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

CaseRecord case_record_of(const Observations& trial) {
  return trial.particulars.empty() ? CaseRecord()
                                   : nlohmann::json::parse(trial.particulars).get<CaseRecord>();
}

}  // namespace sandproof
