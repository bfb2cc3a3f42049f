#include "reference-sandbox/audit/writer.h"

#include <array>
#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"

namespace audit {
namespace {

constexpr std::array kWritersOwnFields = {"version", "seq",  "time",    "cell",
                                          "tenant",  "task", "user",    "objective",
                                          "policy",  "hash", "previous"};

std::string time_in_utc() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  ::gmtime_r(&now.tv_sec, &parts);
  std::array<char, 64> text{};
  const size_t size = std::strftime(text.data(), text.size(), "%FT%T", &parts);
  std::snprintf(text.data() + size, text.size() - size, ".%06ldZ", now.tv_nsec / 1000);
  return text.data();
}

}  // namespace

std::string members_of(const nlohmann::json& object) {
  const std::string text = object.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  return text.substr(1, text.size() - 2);
}

Writer::Writer(common::UniqueFd file, Particulars particulars, Chain chain)
    : file_(std::move(file)), particulars_(std::move(particulars)), chain_(std::move(chain)) {
  render_particulars();
}

void Writer::render_particulars() {
  rendered_particulars_ = members_of({{"cell", particulars_.cell},
                                      {"tenant", particulars_.tenant},
                                      {"task", particulars_.task},
                                      {"user", redactor_.redact(particulars_.user)},
                                      {"objective", redactor_.redact(particulars_.objective)},
                                      {"policy", particulars_.policy}});
}

void Writer::conceal(std::string_view secret) {
  redactor_.conceal(secret);
  render_particulars();
}

std::string Writer::append(nlohmann::json fields) {
  if (!fields.is_object() || !fields["kind"].is_string()) {
    throw common::Error("a record must be an object with a kind");
  }
  const std::string kind = members_of({{"kind", fields["kind"]}});
  fields.erase("kind");
  for (const char* name : kWritersOwnFields) {
    fields.erase(name);
  }
  redactor_.clean(fields);
  return append_members(fields.empty() ? kind : common::concat(kind, ",", members_of(fields)));
}

std::string Writer::append_members(std::string_view members) {
  Chain longer = chain_;
  std::string line = longer.extend(
      common::concat(R"("time":")", time_in_utc(), "\",", members, ",", rendered_particulars_));
  if (line.size() > kLongestRecord) {
    throw common::Error("a record is larger than 4 MiB");
  }
  try {
    common::write_all(file_.get(), line);
  } catch (const common::Error&) {
    if (::ftruncate(file_.get(), static_cast<off_t>(chain_.bytes)) != 0) {
      file_.reset();  // Nothing may follow half a line.
    }
    throw;
  }
  chain_ = std::move(longer);
  return line;
}

void Writer::sync() const { common::check(::fdatasync(file_.get()), "store the trail"); }

}  // namespace audit
