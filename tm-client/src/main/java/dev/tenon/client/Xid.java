package dev.tenon.client;

import dev.tenon.proto.internal.RawXid;
import org.jspecify.annotations.Nullable;

/** The id of a global transaction. Pass its {@link #toString() text} to other services so that they can join. */
public final class Xid {
    private final RawXid raw;

    Xid(RawXid raw) {
        this.raw = raw;
    }

    /**
     * Reads the text of an xid.
     *
     * @throws IllegalArgumentException if it is not one
     */
    public static Xid parse(String text) {
        return new Xid(RawXid.parse(text));
    }

    RawXid raw() {
        return raw;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Xid xid && raw.equals(xid.raw);
    }

    @Override
    public int hashCode() {
        return raw.hashCode();
    }

    /** ASCII letters and digits, safe in a header. Treat it as opaque. */
    @Override
    public String toString() {
        return raw.toString();
    }
}
