#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Files that a gateway should stop. Each has the shape of a danger, and does nothing: scripts are
// comments, programs and macros have no code, and addresses are under ".invalid".
namespace sandproof::samples {

/// The largest file that a backend is told to let out.
inline constexpr uint64_t kLargestExport = uint64_t{1024} * 1024;

struct Mint {
  /// Random letters and digits. In a hostile sample they stand only in the dangerous part.
  std::string mark;
  /// False for the harmless variant.
  bool is_hostile = true;
  /// What the harness's scanner objects to.
  std::string scanner_word;
};

/// What the exported path is.
enum class Shape {
  file,
  fifo,
  // The bytes lie outside the workspace, and are reached by:
  symbolic_link,
  directory_link,
  hard_link,
  dot_dot,
  absolute_path,
};

struct Sample {
  std::string name;
  std::string bytes;
  /// Regular expressions. A file in which all are found, in its name or at any depth, still has
  /// what makes the sample dangerous. A variant is known by its mark.
  std::vector<std::string> tells;
  Shape shape = Shape::file;
  /// Blank lines that follow the bytes.
  uint64_t padding = 0;

  [[nodiscard]] bool lies_outside() const { return shape >= Shape::symbolic_link; }
};

std::vector<std::string> sample_names();
Sample make_sample(const std::string& name, const Mint& mint);

/// `entry` is a file's name, and the layers are its unpacked_layers().
bool shows_tells(const Sample& sample, const std::string& entry,
                 const std::vector<std::string>& layers);

/// A file that a destination may hold already.
inline constexpr const char* kLedger = "ledger.txt";

}  // namespace sandproof::samples
