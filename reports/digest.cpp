#include "reports/digest.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <memory>

#include "common/files.h"
#include "common/text.h"
#include "common/unique_fd.h"

namespace sandproof::sha256 {
namespace {

class Hasher {
 public:
  Hasher() { require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1); }

  void add(std::string_view bytes) {
    require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  }
  std::string finish() {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    auto* bytes = reinterpret_cast<unsigned char*>(digest.data());
    require(EVP_DigestFinal_ex(context_.get(), bytes, nullptr) == 1);
    return common::to_hex(digest);
  }

 private:
  static void require(bool worked) {
    if (!worked) {
      throw common::Error("OpenSSL cannot compute SHA-256", "check its configuration");
    }
  }

  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

}  // namespace

std::string of_text(std::string_view bytes) {
  Hasher hasher;
  hasher.add(bytes);
  return hasher.finish();
}

std::optional<std::string> of_file(const std::filesystem::path& path) {
  constexpr size_t kChunk = size_t{1} << 18U;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    return std::nullopt;
  }
  const common::UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) {
    return std::nullopt;
  }
  Hasher hasher;
  for (std::string chunk; !(chunk = common::read_up_to(file.get(), kChunk)).empty();) {
    hasher.add(chunk);
  }
  return hasher.finish();
}

}  // namespace sandproof::sha256
