package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;

final class MemoryStorage implements KeyValueStorage {
    final NavigableMap<ByteString, ByteString> map = new TreeMap<>(ByteString.unsignedLexicographicalComparator());

    @Override
    public ByteString get(ByteString key) {
        return map.get(key);
    }

    @Override
    public void put(ByteString key, ByteString value) {
        map.put(key, value);
    }

    @Override
    public void add(ByteString key, ByteString value) {
        if (map.put(key, value) != null) {
            throw new AssertionError("The real store could bring this key back after it is deleted: " + key);
        }
    }

    @Override
    public void delete(ByteString key) {
        map.remove(key);
    }

    @Override
    public void deleteRange(ByteString from, ByteString to) {
        map.subMap(from, to).clear();
    }

    @Override
    public void scan(ByteString from, ByteString to, BiConsumer<ByteString, ByteString> visitor) {
        map.subMap(from, to).forEach(visitor);
    }

    @Override
    public void scanBack(ByteString from, ByteString to, BiPredicate<ByteString, ByteString> visitor) {
        for (var entry : map.subMap(from, true, to, false).descendingMap().entrySet()) {
            if (!visitor.test(entry.getKey(), entry.getValue())) {
                return;
            }
        }
    }

    /** How many keys begin with one of these letters. */
    long count(String kinds) {
        return map.keySet().stream()
                .filter(key -> kinds.indexOf(key.byteAt(0)) >= 0)
                .count();
    }
}
