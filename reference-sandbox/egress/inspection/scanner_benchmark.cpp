#include <benchmark/benchmark.h>

#include <algorithm>
#include <filesystem>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/egress/inspection/samples.h"
#include "reference-sandbox/egress/inspection/scanner.h"

namespace inspection {
namespace {

constexpr size_t kSampleSize = size_t{1} << 20U;

/// Real text that every machine that builds this has: the system's C headers.
std::string source_code() {
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator("/usr/include"), {});
  std::ranges::sort(files);
  std::string text;
  for (size_t index = 0; index < files.size() && text.size() < kSampleSize; ++index) {
    if (files[index].extension() == ".h") {
      text += common::try_read_file(files[index]).value_or("");
    }
  }
  return text.substr(0, kSampleSize);
}

std::string as_json_string(std::string text) {
  for (const auto& [from, to] :
       {std::pair("\\", "\\\\"), {"\"", "\\\""}, {"\n", "\\n"}, {"\t", "\\t"}}) {
    text = common::replace_all(std::move(text), from, to);
  }
  return text;
}

/// `counted` is the size that the rate refers to, if not the input's.
void scanning(benchmark::State& state, const std::string& input, size_t counted = 0) {
  while (state.KeepRunning()) {
    if (const auto finding = scan(input)) {
      state.SkipWithError(finding->describe().c_str());
    }
  }
  state.SetBytesProcessed(state.iterations() *
                          static_cast<int64_t>(counted > 0 ? counted : input.size()));
}

BENCHMARK_CAPTURE(scanning, source_code, source_code());
BENCHMARK_CAPTURE(scanning, code_in_json, as_json_string(source_code()));
// A long conversation: 10 MiB, of which a fifth is pictures.
BENCHMARK_CAPTURE(scanning, conversation,
                  common::join(std::vector(8, as_json_string(source_code())), "\",\"") + "\",\"" +
                      samples::base64(samples::random_text(3 * kSampleSize / 2)));
BENCHMARK_CAPTURE(scanning, binary, samples::random_text(kSampleSize));
BENCHMARK_CAPTURE(scanning, binary_in_base64, samples::base64(samples::random_text(kSampleSize)));
BENCHMARK_CAPTURE(scanning, code_in_base64, samples::base64(source_code()));
BENCHMARK_CAPTURE(scanning, binary_in_hex, common::to_hex(samples::random_text(kSampleSize / 2)));
BENCHMARK_CAPTURE(scanning, list_of_digests,
                  samples::wrap(common::to_hex(samples::random_text(kSampleSize / 2)), 64,
                                "\",\n\"sha256\": \""));
BENCHMARK_CAPTURE(scanning, code_in_gzip, samples::deflated(source_code()), kSampleSize);

}  // namespace
}  // namespace inspection
