#include "reference-sandbox/service/refusal_log.h"

#include "common/text.h"

namespace service {

void RefusalLog::note(std::string_view what, std::string_view why, std::string_view remedy) {
  constexpr size_t kMostNoted = 1000;
  const auto text = [](std::string_view given) {
    return common::json_quote(common::printable(common::shorten(given, 1024)));
  };
  const std::string line = common::concat(R"({"what":)", text(what), R"(,"why":)", text(why),
                                          R"(,"remedy":)", text(remedy), "}\n");
  const std::lock_guard lock(mutex_);
  if (file_ && noted_.size() < kMostNoted && noted_.insert(std::hash<std::string>()(line)).second) {
    std::ignore = ::write(file_.get(), line.data(), line.size());
  }
}

}  // namespace service
