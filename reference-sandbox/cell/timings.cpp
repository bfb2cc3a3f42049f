#include "reference-sandbox/cell/timings.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <new>
#include <optional>

#include "common/error.h"

namespace cell {
namespace {

constexpr std::array kStepNames = {"read the policy, make the plan",
                                   "start the reaper",
                                   "write the record, lease an id",
                                   "make cgroups",
                                   "clone host paths",
                                   "create the namespaces",
                                   "map ids",
                                   "make the workspace's layers",
                                   "start services",
                                   "wait for ids",
                                   "take its identity",
                                   "bring up loopback",
                                   "wait for services",
                                   "build the root",
                                   "connect streams and audit",
                                   "apply Landlock",
                                   "load seccomp, drop capabilities",
                                   "start the command",
                                   "run the command, end the cell",
                                   "carry the last changes",
                                   "stop services",
                                   "clear up",
                                   "close the trail"};
static_assert(kStepNames.size() == static_cast<size_t>(Step::CloseTrail) + 1);

bool is_taken_by_init(Step step) { return step >= Step::AwaitIds && step <= Step::Exec; }

/// Init runs beside the launcher, from the moment that the namespaces exist.
std::optional<Step> step_before(Step step) {
  if (step == Step::Plan) {
    return std::nullopt;
  }
  return step == Step::AwaitIds ? Step::Namespaces : static_cast<Step>(static_cast<int>(step) - 1);
}

double in_milliseconds(Timings::Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

}  // namespace

Timings::Timings(Clock::time_point start) : start_(start) {
  void* memory =
      ::mmap(nullptr, sizeof(Ends), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    common::throw_errno("get memory for the timings");
  }
  ends_.reset(new (memory) Ends{});
}

void Timings::Unmap::operator()(Ends* ends) const { ::munmap(ends, sizeof(Ends)); }

void Timings::done(Step step) const {
  if (ends_) {
    ends_->at(static_cast<size_t>(step)) = Clock::now() - start_;
  }
}

std::string Timings::table() const {
  if (!ends_) {
    return "";
  }
  const auto end_of = [&](Step step) { return ends_->at(static_cast<size_t>(step)); };
  std::string text = "sandcell:  took ms    at ms  process   step\n";
  for (size_t index = 0; index < kStepNames.size(); ++index) {
    const auto step = static_cast<Step>(index);
    if (end_of(step) == Clock::duration::zero()) {
      continue;
    }
    auto before = step_before(step);
    while (before && end_of(*before) == Clock::duration::zero()) {
      before = step_before(*before);
    }
    const auto took = end_of(step) - (before ? end_of(*before) : Clock::duration::zero());
    std::array<char, 128> line{};
    std::snprintf(line.data(), line.size(), "sandcell: %8.2f %8.2f  %-8s  %s\n",
                  std::max(0.0, in_milliseconds(took)), in_milliseconds(end_of(step)),
                  is_taken_by_init(step) ? "init" : "launcher", kStepNames.at(index));
    text += line.data();
  }
  return text;
}

}  // namespace cell
