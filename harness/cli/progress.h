#pragma once

#include "reports/results.h"

namespace sandproof {

/// On a terminal: one live line, and above it whatever did not pass. Elsewhere: a line per check.
class Progress {
 public:
  explicit Progress(size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void add(const CheckResult& result);

 private:
  void show_status() const;

  size_t total_;
  size_t done_ = 0;
  size_t bad_ = 0;
  bool live_;
};

}  // namespace sandproof
