// Mutations that keep an input well formed. Changing bytes at random mostly breaks its syntax, and
// seldom makes the extreme numbers that arithmetic fails on.
#include <google/protobuf/unknown_field_set.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <string>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  // False if this turn is for libFuzzer's own mutations.
  bool Change(std::string& bytes) {
    return Below(4) != 0 && (ChangeRecord(bytes) || ChangeMessage(bytes) || ChangeDigits(bytes));
  }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  int64_t Number() {
    constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
    constexpr std::array kEdges =
        std::to_array<int64_t>({0, int64_t{1} << 31, int64_t{1} << 32, int64_t{1} << 40,
                                kMost / 2000, kMost / 1000, kMost / 2, kMost - 2});
    const int64_t number =
        kEdges.at(Below(2) == 0 ? 0 : Below(kEdges.size())) + (static_cast<int64_t>(Below(5)) - 2);
    return Below(4) == 0 ? ~number : number;
  }

  bool ChangeDigits(std::string& text) {
    constexpr const char* kDigits = "-0123456789";
    const size_t begin = text.find_first_of(kDigits, Below(text.size() + 1));
    if (begin == std::string::npos) return false;
    text.replace(begin, text.find_first_not_of(kDigits, begin) - begin, std::to_string(Number()));
    return true;
  }

  bool ChangeMessage(std::string& bytes) {
    UnknownFieldSet message;
    if (!message.ParseFromString(bytes) || message.empty()) return false;
    const auto index = static_cast<int>(Below(message.field_count()));
    UnknownField& field = *message.mutable_field(index);
    const size_t choice = Below(24);
    if (choice == 0) {
      message.DeleteSubrange(index, 1);
    } else if (choice == 1) {
      UnknownFieldSet copy;
      copy.AddField(field);
      message.MergeFrom(copy);
    } else if (choice == 2) {
      message.AddVarint(static_cast<int>(1 + Below(16)), Number());
    } else if (field.type() == UnknownField::TYPE_VARINT) {
      field.set_varint(Number());
    } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      if (!ChangeMessage(*field.mutable_length_delimited()))
        ChangeBytes(*field.mutable_length_delimited());
    }
    return message.SerializeToString(&bytes);
  }

  static void ChangeBytes(std::string& bytes) {
    const size_t size = bytes.size();
    bytes.resize(size + 16);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  }

  // Of an event file, whose checksums the target mends.
  bool ChangeRecord(std::string& bytes) {
    constexpr size_t kHeader = 12;
    constexpr size_t kFrame = 16;
    for (size_t at = 0; at + kFrame <= bytes.size();) {
      uint64_t length = 0;
      std::memcpy(&length, &bytes[at], sizeof length);
      if (length > bytes.size() - at - kFrame) break;
      std::string payload = bytes.substr(at + kHeader, length);
      if (Below(3) == 0 && ChangeMessage(payload)) {
        bytes.replace(at + kHeader, length, payload);
        length = payload.size();
        std::memcpy(&bytes[at], &length, sizeof length);
        return true;
      }
      at += kFrame + length;
    }
    return false;
  }

  std::mt19937 random_;
};

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::string bytes(reinterpret_cast<char*>(data), size);
  if (!Mutator(seed).Change(bytes) || bytes.size() > most)
    return LLVMFuzzerMutate(data, size, most);
  return bytes.copy(reinterpret_cast<char*>(data), bytes.size());
}
