#pragma once

#include <array>
#include <string_view>

// The measurements in BackendInfo::costs, by name.
namespace sandproof::cost {

struct Kind {
  std::string_view name;
  std::string_view unit;
};

inline constexpr Kind kStartMedian{"cold start, median", "ms"};
inline constexpr Kind kStartP95{"cold start, p95", "ms"};
inline constexpr Kind kTeardown{"teardown", "ms"};
inline constexpr Kind kMemory{"memory", "MiB"};
inline constexpr Kind kFileWork{"file work", "× bare"};
inline constexpr Kind kProcessWork{"process work", "× bare"};
inline constexpr Kind kSystemCalls{"system calls", "× bare"};

/// How busy other work kept the processors meanwhile. From kBusy on, the times mean little.
inline constexpr Kind kOtherLoad{"other load", "%"};
inline constexpr double kBusy = 25;

/// The part of the fingerprint that says which processors they were measured on.
inline constexpr std::string_view kMachine = "processors";

inline constexpr std::array kAll = {kStartMedian, kStartP95,    kTeardown,   kMemory,
                                    kFileWork,    kProcessWork, kSystemCalls};

}  // namespace sandproof::cost
