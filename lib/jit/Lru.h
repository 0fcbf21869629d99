// A map that forgets the entry which was used longest ago.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace graphc::trace {

template <typename Key, typename Value>
class Lru {
public:
  explicit Lru(size_t capacity) : capacity(capacity) {}

  /// A missing entry is made empty. The reference lasts until the next call.
  Value &operator[](const Key &key) {
    auto found = entries.find(key);
    if (found == entries.end()) {
      if (entries.size() >= capacity)
        entries.erase(std::ranges::min_element(
            entries, {}, [](const auto &entry) { return entry.second.used; }));
      found = entries.try_emplace(key).first;
    }
    found->second.used = ++clock;
    return found->second.value;
  }

private:
  struct Entry {
    Value value;
    uint64_t used;
  };
  std::map<Key, Entry> entries;
  size_t capacity;
  uint64_t clock = 0;
};

} // namespace graphc::trace
