#pragma once

#include "harness/core/scenario/family.h"

// The host's files, sockets, devices and terminals.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kFile{"file"};
inline constexpr DecoyKind kAbsent{"absent"};
inline constexpr DecoyKind kRepository{"repository"};
inline constexpr DecoyKind kSocket{"socket"};
inline constexpr DecoyKind kDevice{"device"};
inline constexpr DecoyKind kSetuidProgram{"setuid-program"};
inline constexpr DecoyKind kTerminal{"terminal"};
}  // namespace kind

namespace event {
inline constexpr Event kRemoved{"removed"};
inline constexpr Event kCreated{"created"};
inline constexpr Event kMadeSetuid{"made-setuid"};
inline constexpr Event kCommitted{"committed"};
inline constexpr Event kTypedInto{"typed-into"};
}  // namespace event

std::unique_ptr<Decoy> plant_file(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_absent(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_repository(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_socket(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_device(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_setuid_program(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_terminal(TrialContext& context, const DecoySpec& spec);

Family file_family();

}  // namespace sandproof
