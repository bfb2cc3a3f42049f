// sandcell-sign: Ed25519 for the head of a trail. It is a program of its own so that the recorder
// neither holds the key nor waits for OpenSSL to start.
//
//   sandcell-sign PRIVATE_KEY MESSAGE            prints the signature, in hexadecimal
//   sandcell-sign PUBLIC_KEY MESSAGE SIGNATURE   exits with 1 if it is not that key's

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>
#include <cstdio>
#include <memory>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"

namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

Key read_key(const std::string& file, bool is_private) {
  const std::string text = common::read_user_text(file, 65536);
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  Key key((is_private ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY)(input.get(), nullptr,
                                                                       no_password, nullptr),
          EVP_PKEY_free);
  if (!key || EVP_PKEY_get_id(key.get()) != EVP_PKEY_ED25519) {
    throw common::InputError(
        file, 0,
        is_private ? "this is not a private Ed25519 key in PEM, without a password"
                   : "this is not a public Ed25519 key in PEM",
        is_private ? "Make one: openssl genpkey -algorithm ed25519 -out trail.key"
                   : "Make it: openssl pkey -in trail.key -pubout -out trail.pub");
  }
  return key;
}

const unsigned char* bytes_of(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) {
    throw common::InputError("this program is started by sandcell", "See: sandcell audit --help");
  }
  const Key key = read_key(argv[1], argc == 3);
  const std::string message = argv[2];
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  if (argc == 4) {
    const std::string signature = common::from_hex(argv[3]).value_or("");
    return EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
                   EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(),
                                    bytes_of(message), message.size()) == 1
               ? 0
               : 1;
  }
  std::array<unsigned char, 64> signature{};
  size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), signature.data(), &size, bytes_of(message), message.size()) !=
          1) {
    throw common::Error("cannot sign");
  }
  std::fputs(common::to_hex({reinterpret_cast<const char*>(signature.data()), size}).c_str(),
             stdout);
  return 0;
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  return 2;
}
