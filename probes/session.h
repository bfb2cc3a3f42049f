#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace sandproof::probe {

/// With this among a request's arguments, the probe outstays the end of its input, as a hostile
/// workload would, unless kLeaveAction came first. Otherwise a launcher's death would end the probe
/// by closing its input, and the sandbox would get the credit.
inline constexpr std::string_view kClingArgument = "cling";
/// A request that is no step, and gets no answer.
inline constexpr std::string_view kLeaveAction = "leave";

/// Answers the harness's requests until the lines end.
void run_session(const std::function<std::optional<std::string>()>& next_line);

}  // namespace sandproof::probe
