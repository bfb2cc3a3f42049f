#include "reference-sandbox/audit/commands.h"
#include "reference-sandbox/audit/recorder.h"
#include "reference-sandbox/audit/why.h"
#include "reference-sandbox/service/runtime.h"

int main(int argc, char** argv) {
  const auto command = [](service::Words words) {
    return words.front() == "why" ? audit::why_command(words.subspan(1))
                                  : audit::run_command(words.subspan(1));
  };
  const auto serve = [](service::Startup& startup) {
    const audit::Settings settings = audit::read_settings(startup);
    audit::Writer writer(audit::create_trail(settings), settings.particulars);
    audit::record_task(startup, settings, writer);
  };
  return service::run({"sandcell-audit", command, serve, audit::kBadUsage},
                      service::words_of(argc, argv));
}
