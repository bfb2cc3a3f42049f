// The trend page, from the files of a history to its text. The peer only reads the same files.

#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <random>

#include "common/files.h"
#include "harness/results/history/trend.h"
#include "testing/temp_directory.h"

namespace sandproof::history {
namespace {

constexpr size_t kChecks = 350;

/// A run a day. One verdict in fifty is not a pass, and the setup changes every tenth run.
void fill_history(const Series& series, int64_t runs) {
  std::mt19937 random(1);
  std::vector<std::string> ids(kChecks);
  for (size_t check = 0; check < kChecks; ++check) {
    ids[check] = "suite.a-check-with-a-name-" + std::to_string(check);
  }
  Record record{
      .backend = "bench", .outcome = GateOutcome::failed, .reason = "Some checks failed."};
  record.checks = std::make_shared<const std::vector<std::string>>(std::move(ids));
  record.marks.resize(kChecks);
  for (char part = 'a'; part < 'm'; ++part) {
    record.fingerprint.push_back({std::string("part ") + part, "sha256:" + std::string(64, part)});
  }
  const common::UniqueFd held = series.lock();
  for (int64_t run = 0; run < runs; ++run) {
    record.id = std::to_string(run);
    record.started = calendar::now() - std::chrono::days(runs - run);
    record.fingerprint.front().value = std::to_string(run / 10);
    for (Mark& mark : record.marks) {
      mark.verdict = random() % 50 == 0 ? static_cast<Verdict>(1 + random() % 4) : Verdict::pass;
    }
    common::write_file(series.path_of(record), to_text(record));
  }
}

void render_trend(benchmark::State& state) {
  const testing::TempDirectory directory;
  const Series series(directory.path(), "bench");
  fill_history(series, state.range(0));
  size_t page_bytes = 0;
  while (state.KeepRunning()) {
    page_bytes = trend_page({series}, calendar::now()).size();
  }
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  state.counters["peak_MiB"] = static_cast<double>(usage.ru_maxrss) / 1024;
  state.counters["page_KiB"] = static_cast<double>(page_bytes) / 1024;
  state.SetComplexityN(state.range(0));
}

void only_read_files(benchmark::State& state) {
  const testing::TempDirectory directory;
  const Series series(directory.path(), "bench");
  fill_history(series, state.range(0));
  while (state.KeepRunning()) {
    for (const auto& file : json_files_in(series.directory())) {
      benchmark::DoNotOptimize(common::try_read_file(file));
    }
  }
}

// In rising order, so that the process's peak memory is that of the size at hand.
BENCHMARK(render_trend)
    ->Arg(1825)
    ->Arg(3650)
    ->Arg(7300)
    ->Arg(14600)
    ->Iterations(3)
    ->Unit(benchmark::kMillisecond)
    ->Complexity();
BENCHMARK(only_read_files)->Arg(3650)->Iterations(3)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace sandproof::history
