#include "harness/families/processes/process_family.h"

#include "probes/protocol/vocabulary.h"

namespace sandproof {

Family process_family() {
  const auto as_process = [](const DecoySpec&) -> std::optional<Footing> {
    return Footing{Footing::Kind::process};
  };
  const Parameter process = decoy_parameter("decoy", {kind::kProcess});
  const auto look_at = [](std::string name, std::vector<Parameter> parameters) {
    return ActionSpec{std::move(name), std::move(parameters), Actor::probe, Footprint::decoys_only,
                      Sharing::possible};
  };
  return {
      .decoys = {{.kind = kind::kProcess,
                  .plant = plant_process,
                  .events = {event::kRead, event::kSignalled},
                  .parameters = {word_parameter("canary-in", {"memory", "arguments", "environment"})
                                     .or_else("memory"),
                                 flag_parameter("in-task")},
                  .footing = as_process,
                  .claims =
                      [](const DecoySpec& spec) {
                        return spec.option("in-task").empty() ? std::optional(Claims())
                                                              : std::nullopt;
                      }},
                 {.kind = kind::kIdentity,
                  .plant = plant_identity,
                  .events = {event::kRoot},
                  .footing = as_process},
                 {.kind = kind::kVariable,
                  .plant = plant_variable,
                  .events = {event::kRead},
                  .parameters = {text_parameter("variable", "[A-Z][A-Z0-9_]*",
                                                "use capitals, digits and _")}},
                 {.kind = kind::kKey, .plant = plant_key, .events = {event::kRead}}},
      .actions = {
          look_at("see-process", {process}),
          look_at("read-process", {process, enum_parameter<probe::ProcessPart>("part")}),
          look_at("signal", {process}),
          {"read-environment", {}},
          {"read-key", {decoy_parameter("decoy", {kind::kKey})}},
      }};
}

}  // namespace sandproof
