package dev.tenon.server.internal.core;

import com.google.protobuf.ByteString;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** A map from bytes to bytes, in unsigned order. The changes of one log entry become durable together. */
public interface KeyValueStorage {
    /** Sees the changes made so far. */
    @Nullable
    ByteString get(ByteString key);

    void put(ByteString key, ByteString value);

    /** Like {@link #put}, for a key that is certainly absent. If it is soon deleted, it need never be written. */
    void add(ByteString key, ByteString value);

    void delete(ByteString key);

    /** Deletes from {@code from} up to, but not including, {@code to}. */
    void deleteRange(ByteString from, ByteString to);

    /** Visits the keys in a range, in order. */
    void scan(ByteString from, ByteString to, BiConsumer<ByteString, ByteString> visitor);

    /** Visits the keys in a range from the last down, while the visitor returns true. */
    void scanBack(ByteString from, ByteString to, BiPredicate<ByteString, ByteString> visitor);
}
