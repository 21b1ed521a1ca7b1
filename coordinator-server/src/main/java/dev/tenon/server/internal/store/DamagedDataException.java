package dev.tenon.server.internal.store;

import java.io.IOException;

/** A data directory has lost something that its node acknowledged, so the node must not run on it. */
public final class DamagedDataException extends IOException {
    /** @param damage a whole sentence; what to do is added */
    public DamagedDataException(String damage) {
        super(damage + " In a cluster, empty this node's data directory; otherwise restore a backup.");
    }
}
