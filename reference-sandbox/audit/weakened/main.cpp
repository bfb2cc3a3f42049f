// A recorder that is broken on purpose, for `sandcell-weakened --flaw audit-flaw=NAME`.

#include <cstdio>
#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/audit/commands.h"
#include "reference-sandbox/audit/recorder.h"
#include "reference-sandbox/audit/sha256.h"
#include "reference-sandbox/audit/weakened/careless_writer.h"
#include "reference-sandbox/service/runtime.h"

namespace weakened_audit {
namespace {

Flaws take_flaws(std::span<const std::string>& words) {
  Flaws flaws;
  for (; words.size() >= 2 && words[0] == "--flaw"; words = words.subspan(2)) {
    const size_t colon = words[1].find(':');
    const std::string name = words[1].substr(0, colon);
    const auto flaw = common::parse_enum<Flaw>(name);
    if (!flaw) {
      throw common::InputError("unknown flaw " + name,
                               common::suggest(name, common::all_names<Flaw>()));
    }
    flaws.all.emplace_back(*flaw, colon == std::string::npos ? "" : words[1].substr(colon + 1));
  }
  return flaws;
}

audit::Verification read_credulously(const std::string& file, const audit::RecordVisitor& visit,
                                     const Flaws& flaws) {
  if (!flaws.has(Flaw::Unverified) && !flaws.has(Flaw::Unchained)) {
    auto found = audit::read_trail(file, visit);
    found.closed = found.closed || flaws.has(Flaw::EndUnchecked);
    return found;
  }
  audit::Verification found{.closed = flaws.has(Flaw::Unverified)};
  for (const auto& line :
       common::split(common::try_read_file(file, 1U << 28U).value_or(""), '\n')) {
    const auto record = nlohmann::json::parse(line);
    if (flaws.has(Flaw::Unchained) &&
        record.at("hash") != audit::sha256_of(line.substr(0, line.rfind(R"(,"hash":)")))) {
      found.fault = "it does not match its digest";
    }
    found.closed = found.closed || record.at("kind") == audit::kClosingKind;
    visit(record);
  }
  return found;
}

void damage_settings(audit::Settings& settings, const Flaws& flaws) {
  audit::Particulars& own = settings.particulars;
  for (const auto& [name, value] :
       {std::pair{"user", &own.user}, {"objective", &own.objective}, {"policy", &own.policy}}) {
    if (flaws.has(Flaw::Anonymous, name)) {
      value->clear();
    }
  }
  for (const audit::Pattern pattern : audit::kAllPatterns) {
    audit::AlertRule& rule = settings.alerts[pattern];
    if (flaws.has(Flaw::Deaf, std::string(common::name_of(pattern)))) {
      rule.threshold = UINT64_MAX;
    } else if (flaws.has(Flaw::Jumpy)) {
      rule.threshold = 0;
    }
    rule.terminate = rule.terminate && !flaws.has(Flaw::Toothless);
  }
}

int run_weakened(std::span<const std::string> words) {
  const Flaws flaws = take_flaws(words);
  if (!words.empty() && words.front() == "audit") {
    return audit::run_command(words.subspan(1),
                              [&](const std::string& file, const audit::RecordVisitor& visit) {
                                return read_credulously(file, visit, flaws);
                              });
  }
  service::Startup startup(words);
  audit::Settings settings = audit::read_settings(startup);
  damage_settings(settings, flaws);
  CarelessWriter writer(audit::create_trail(settings), settings.particulars, flaws);
  if (flaws.has(Flaw::LogSettings)) {
    writer.append_unredacted({{"kind", audit::kOpeningKind},
                              {"variables", startup.surroundings().variables},
                              {"settings", startup.policy_text()}});
  }
  audit::record_task(startup, settings, writer);
  return 0;
}

}  // namespace
}  // namespace weakened_audit

int main(int argc, char** argv) try {
  const auto words = service::words_of(argc, argv);
  return weakened_audit::run_weakened(words);
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell-audit-weakened", error).c_str(), stderr);
  return audit::kBadUsage;
}
