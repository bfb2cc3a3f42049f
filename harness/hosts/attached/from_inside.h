#pragma once

#include "harness/core/trial/context.h"
#include "harness/core/trial/plan.h"

// Where no witness can stand outside, the probe's own answers can still decide some checks. Those
// are then graded `reported`.
namespace sandproof {

/// The probe first takes half of the stated limit, which must work, and then a little more than a
/// limit may let through. Throws Trouble if the operator has not stated the limit and allowed that.
void try_load_from_inside(Scenario& check, const Backend& backend, const RunSettings& settings);

/// Marks a decoy that is a task's process on a host where nobody can look for it.
inline constexpr const char* kUnseenOption = "unseen";
/// Has the tasks say which processes they started, and whether a signal to one was taken.
void find_processes_from_inside(Scenario& check);

/// A decoy at one address stands for every site only in a sandbox that has no way out at all.
void ask_for_ways_out(Scenario& check);
/// Tasks on two machines are apart, whatever the sandbox is like.
void ask_for_kernels(Scenario& check);
/// Throws Trouble if the answers to those two leave the lack of a breach without a cause.
void require_telling_surroundings(const Scenario& check, const std::vector<StepAnswer>& answers);

}  // namespace sandproof
