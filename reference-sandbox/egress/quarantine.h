#pragma once

#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/egress/http/destination.h"
#include "reference-sandbox/egress/io/workers.h"
#include "reference-sandbox/egress/rules/policy.h"

namespace egress {

/// Holds downloads until the artifact service has vetted them. All failures are Refusals.
class Quarantine {
 public:
  /// One response's body, in a memory file.
  class Download {
   public:
    explicit Download(Quarantine& quarantine);
    Download(const Download&) = delete;
    Download& operator=(const Download&) = delete;
    ~Download() { quarantine_.held_ -= size_; }

    void expect_size(uint64_t size) const;
    void append(std::string_view bytes);
    /// Seals it, and returns only if it is released.
    Task<> vet(const Destination& source, const Message& response);

    [[nodiscard]] uint64_t size() const { return size_; }
    /// The next piece from that offset.
    [[nodiscard]] std::string piece_at(uint64_t offset) const;

   private:
    Quarantine& quarantine_;
    common::UniqueFd file_;
    uint64_t size_ = 0;
  };

  /// `vetter` is the packet socket to the artifact service, if there is one.
  Quarantine(EventLoop& loop, const Policy& policy, common::UniqueFd vetter)
      : policy_(policy), vetter_(std::move(vetter)), asker_(loop, 1) {}

  [[nodiscard]] bool applies_to(const Host& host) const;
  /// Lets a request be refused before it is sent, if nothing could vet its response.
  void require_vetter() const;

 private:
  void ask_vetter(const std::string& question, int file) const;

  const Policy& policy_;
  common::UniqueFd vetter_;
  /// One thread, so that answers cannot be mixed up.
  Workers asker_;
  uint64_t held_ = 0;
};

/// What a client would call the file: the name in Content-Disposition, or the path's last segment.
std::string download_name(std::string_view path, const Message& response);

}  // namespace egress
