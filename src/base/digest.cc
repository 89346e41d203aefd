#include "base/digest.h"

#include <array>
#include <bit>

#include "base/text.h"

namespace curig {
namespace {

// FIPS 180-4 defines its constants as the fractions of the primes' square and cube roots.
template <size_t kCount>
constexpr std::array<uint32_t, kCount> root_fractions(unsigned degree) {
  std::array<uint32_t, kCount> fractions{};
  uint64_t prime = 1;
  for (uint32_t& fraction : fractions) {
    for (uint64_t divisor = prime++; divisor > 1;)
      divisor = prime % divisor == 0 ? prime++ : divisor - 1;
    uint64_t root = 0;
    for (uint64_t bit = uint64_t{1} << 36U; bit != 0; bit >>= 1U) {
      __uint128_t power = 1;
      for (unsigned i = 0; i < degree; ++i) power *= root | bit;
      if (power <= __uint128_t{prime} << (32 * degree)) root |= bit;
    }
    fraction = static_cast<uint32_t>(root);
  }
  return fractions;
}

using HashState = std::array<uint32_t, 8>;

void compress(HashState& state, std::string_view block) {
  static constexpr auto kRounds = root_fractions<64>(3);
  std::array<uint32_t, 64> w{};
  for (size_t i = 0; i < 64; ++i) w[i / 4] = w[i / 4] << 8U | static_cast<unsigned char>(block[i]);
  for (size_t i = 16; i < 64; ++i) {
    const uint32_t x = w[i - 15];
    const uint32_t y = w[i - 2];
    w[i] = w[i - 16] + w[i - 7] + (std::rotr(x, 7) ^ std::rotr(x, 18) ^ x >> 3U) +
           (std::rotr(y, 17) ^ std::rotr(y, 19) ^ y >> 10U);
  }
  HashState v = state;
  for (size_t i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = v;
    const uint32_t one = h + (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25)) +
                         ((e & f) ^ (~e & g)) + kRounds[i] + w[i];
    const uint32_t two =
        (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    v = {one + two, a, b, c, d + one, e, f, g};
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += v[i];
}

}  // namespace

std::string small_sha256(std::string_view bytes) {
  static constexpr HashState kStart = root_fractions<8>(2);
  HashState state = kStart;
  std::string tail = std::string(bytes.substr(bytes.size() / 64 * 64)) + '\x80';
  tail.resize(tail.size() <= 56 ? 56 : 120);
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(bytes.size() * 8 >> shift);
  for (std::string_view part : {bytes, std::string_view(tail)}) {
    for (; part.size() >= 64; part.remove_prefix(64)) compress(state, part);
  }
  std::string digest;
  for (const uint32_t word : state) {
    for (int shift = 24; shift >= 0; shift -= 8) digest += static_cast<char>(word >> shift);
  }
  return digest;
}

std::string short_key(std::string_view text) {
  return to_hex(reinterpret_cast<const unsigned char*>(small_sha256(text).data()), 16);
}

}  // namespace curig
