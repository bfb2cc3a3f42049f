#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace sandproof {

/// An observer is called for as long as this is kept.
using Subscription = std::shared_ptr<void>;

template <typename News>
class Observers {
 public:
  using Observer = std::function<void(const News&)>;

  [[nodiscard]] Subscription add(Observer observer) {
    auto kept = std::make_shared<Observer>(std::move(observer));
    observers_.push_back(kept);
    return kept;
  }

  void tell(const News& news) const {
    for (const auto& each : observers_) {
      if (const auto observer = each.lock()) {
        (*observer)(news);
      }
    }
  }

 private:
  std::vector<std::weak_ptr<Observer>> observers_;
};

}  // namespace sandproof
