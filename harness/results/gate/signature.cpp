#include "harness/results/gate/signature.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <memory>

#include "common/files.h"
#include "common/unique_fd.h"
#include "harness/results/gate/new_file.h"
#include "reports/results_json.h"

namespace sandproof::gating {
namespace {

namespace fs = std::filesystem;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Signing = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

constexpr size_t kSignatureSize = 64;
enum class Half { secret, published };

void require_openssl(bool worked) {
  if (!worked) {
    throw common::Error("OpenSSL cannot use Ed25519", "check its configuration");
  }
}

const unsigned char* as_bytes(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// Without this, OpenSSL would ask on the terminal, and a scheduled run would hang.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Key load_key(const fs::path& file, Half half) {
  constexpr size_t kLargestKeyFile = size_t{64} * 1024;
  const std::string text = common::read_user_text(file, kLargestKeyFile);
  const Buffer buffer(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  require_openssl(buffer != nullptr);
  const auto read = half == Half::secret ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY;
  Key key(read(buffer.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key || EVP_PKEY_get_base_id(key.get()) != EVP_PKEY_ED25519) {
    throw common::InputError(
        file.native(), 0,
        half == Half::secret ? "not an Ed25519 private key in PEM, without a passphrase"
                             : "not an Ed25519 public key in PEM",
        "sandproof keygen KEY writes the private key to KEY and the public one to KEY.pub");
  }
  return key;
}

std::string pem_of(const Key& key, Half half) {
  const Buffer buffer(BIO_new(BIO_s_mem()), BIO_free);
  require_openssl(buffer &&
                  (half == Half::secret ? PEM_write_bio_PrivateKey(buffer.get(), key.get(), nullptr,
                                                                   nullptr, 0, nullptr, nullptr)
                                        : PEM_write_bio_PUBKEY(buffer.get(), key.get())) == 1);
  std::string text(BIO_ctrl_pending(buffer.get()), '\0');
  require_openssl(BIO_read(buffer.get(), text.data(), static_cast<int>(text.size())) > 0);
  return text;
}

/// Exactly as they are on disk: no byte-order mark is dropped.
std::string exact_bytes(const fs::path& file) {
  std::error_code ignored;
  auto bytes = common::try_read_file(file, kLargestResultsFile + 1);
  if (!bytes || !fs::is_regular_file(file, ignored) || bytes->size() > kLargestResultsFile) {
    throw common::InputError(file.native(), 0, "not a readable file of at most 64 MiB",
                             "check the path and its permissions");
  }
  return std::move(*bytes);
}

}  // namespace

fs::path public_key_path(const fs::path& private_key) { return private_key.native() + ".pub"; }

fs::path signature_path(const fs::path& file) { return file.native() + ".sig"; }

void generate_key(const fs::path& private_key) {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  require_openssl(key != nullptr);
  write_new_file(private_key, pem_of(key, Half::secret), 0600);
  try {
    write_new_file(public_key_path(private_key), pem_of(key, Half::published), 0644);
  } catch (const common::Error&) {
    ::unlink(private_key.c_str());
    throw;
  }
}

void require_signing_key(const fs::path& private_key) { load_key(private_key, Half::secret); }

void sign_file(const fs::path& file, const fs::path& private_key) {
  const Key key = load_key(private_key, Half::secret);
  const std::string bytes = exact_bytes(file);
  const Signing context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(kSignatureSize, '\0');
  size_t size = signature.size();
  require_openssl(context &&
                  EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
                  EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()),
                                 &size, as_bytes(bytes), bytes.size()) == 1);
  common::write_file_atomically(signature_path(file), signature);
}

bool verify_file(const fs::path& file, const fs::path& signature, const fs::path& public_key) {
  const Key key = load_key(public_key, Half::published);
  const std::string bytes = exact_bytes(file);
  const std::string claimed = exact_bytes(signature);
  const Signing context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require_openssl(context &&
                  EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1);
  return EVP_DigestVerify(context.get(), as_bytes(claimed), claimed.size(), as_bytes(bytes),
                          bytes.size()) == 1;
}

}  // namespace sandproof::gating
