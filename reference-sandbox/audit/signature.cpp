#include "reference-sandbox/audit/signature.h"

#include "common/error.h"
#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"

namespace audit {
namespace {

common::Finished run_signer(const std::string& key, const std::string& head,
                            const std::vector<std::string>& more) {
  // The prefix keeps the signature from serving for anything else.
  std::vector<std::string> words{common::program_directory() / "sandcell-sign", key,
                                 "sandcell trail 1 " + head};
  words.insert(words.end(), more.begin(), more.end());
  auto finished = common::run_to_end({.words = words, .variables = std::vector<std::string>()});
  if (finished.status != 0 && (finished.status != 1 || more.empty())) {
    throw common::InputError("cannot use the key " + key);
  }
  return finished;
}

}  // namespace

std::string sign_head(const std::string& private_key_file, const std::string& head) {
  return run_signer(private_key_file, head, {}).output;
}

bool is_signature_of(const std::string& public_key_file, const std::string& head,
                     const std::string& signature) {
  return run_signer(public_key_file, head, {common::shorten(common::without_nul(signature), 256)})
             .status == 0;
}

}  // namespace audit
