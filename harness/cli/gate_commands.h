#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/cli/commands.h"

// The commands that work on saved results. Each returns the exit code.
namespace sandproof {

int report_command(const std::filesystem::path& results_file, const std::filesystem::path& out,
                   const GateOptions& options);
int merge_command(const std::vector<std::filesystem::path>& files, const std::filesystem::path& out,
                  const GateOptions& options);

int gate_init_command(const std::filesystem::path& file);
int gate_check_command(const std::filesystem::path& file, const CatalogueOptions& catalogue);

int keygen_command(const std::filesystem::path& key);
int sign_command(const std::filesystem::path& file, const std::filesystem::path& key);
int verify_command(const std::filesystem::path& file, const std::filesystem::path& key,
                   const std::filesystem::path& signature);

struct HistoryChoice {
  std::filesystem::path directory;
  /// Empty for all.
  std::string backend;
};

int history_add_command(const std::filesystem::path& directory,
                        const std::vector<std::filesystem::path>& files);
int history_show_command(const HistoryChoice& choice);
int history_trend_command(const HistoryChoice& choice, const std::filesystem::path& out);
int history_fresh_command(const HistoryChoice& choice, const std::string& max_age, bool whole_only);
int history_prune_command(const HistoryChoice& choice, const std::string& keep);

}  // namespace sandproof
