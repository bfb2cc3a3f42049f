#include "reference-sandbox/audit/notifier.h"

#include <cstdio>

namespace audit {

Notifier::Notifier(const common::Command& command)
    : helper_([&command](const std::string& record, int /*input*/) {
        service::output_of(command, service::memory_file(record).get(), 1U << 20U,
                           std::chrono::hours(1));
        return "";
      }) {}

Notifier::~Notifier() {
  using namespace std::chrono;
  const auto deadline = steady_clock::now() + seconds(5);
  for (const auto& request : started_) {
    const auto left = duration_cast<milliseconds>(deadline - steady_clock::now());
    try {
      if (!request.wait(std::max(left, milliseconds(0))) || !request.answer().empty()) {
        throw common::Error("it took too long");
      }
    } catch (const std::exception& error) {
      std::fprintf(stderr, "sandcell: the command that is told of alerts failed: %s\n",
                   error.what());
    }
  }
}

void Notifier::notify(std::string_view record) { started_.push_back(helper_.start(record)); }

}  // namespace audit
