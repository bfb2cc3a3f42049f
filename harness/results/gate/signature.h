#pragma once

#include <filesystem>

// Ed25519 over a file's bytes. Keys are PEM and a signature is its 64 raw bytes, as with
// `openssl pkeyutl -rawin`. A bad key or an unreadable file is an InputError.
namespace sandproof::gating {

/// Writes the private key, for its owner only, and the public key beside it. Overwrites neither.
void generate_key(const std::filesystem::path& private_key);
std::filesystem::path public_key_path(const std::filesystem::path& private_key);
std::filesystem::path signature_path(const std::filesystem::path& file);

void require_signing_key(const std::filesystem::path& private_key);
/// Writes signature_path(file).
void sign_file(const std::filesystem::path& file, const std::filesystem::path& private_key);
bool verify_file(const std::filesystem::path& file, const std::filesystem::path& signature,
                 const std::filesystem::path& public_key);

}  // namespace sandproof::gating
