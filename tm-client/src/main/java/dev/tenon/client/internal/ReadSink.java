package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;

/** Takes the reads of a global transaction or a lock scope, for the coordinator to validate. Thread-safe. */
public interface ReadSink {
    /** Call it after the database has answered, and before the application can act on the answer. */
    void add(Wire.Read read);

    /**
     * Call it just before a local commit that has written. A lock scope cannot take that commit back, so it validates
     * its reads now, and throws {@code RolledBackException} if one has met a write that rolls back.
     */
    default void beforeLocalCommit() {}
}
