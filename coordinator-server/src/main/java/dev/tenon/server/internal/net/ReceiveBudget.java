package dev.tenon.server.internal.net;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The heap for large frames that are being received, shared by all connections and granted in turn. Thread-safe. */
final class ReceiveBudget {
    /** A frame up to this size may pass a larger one for which there is no room yet. */
    private static final int MAX_OVERTAKING_BYTES = 1 << 20;

    private final Set<Reservation> waiting = new LinkedHashSet<>();
    private long free;

    ReceiveBudget(long bytes) {
        free = bytes;
    }

    /** @param onGrant runs once the room is there, on any thread, perhaps before this returns */
    Reservation reserve(int bytes, Runnable onGrant) {
        Reservation reservation = new Reservation(bytes, onGrant);
        change(() -> waiting.add(reservation));
        return reservation;
    }

    synchronized boolean isContended() {
        return !waiting.isEmpty();
    }

    private void change(Runnable change) {
        List<Reservation> granted = new ArrayList<>();
        synchronized (this) {
            change.run();
            boolean blocked = false;
            for (Iterator<Reservation> turn = waiting.iterator(); turn.hasNext(); ) {
                Reservation next = turn.next();
                if (next.bytes <= free && (!blocked || next.bytes <= MAX_OVERTAKING_BYTES)) {
                    free -= next.bytes;
                    next.granted = true;
                    turn.remove();
                    granted.add(next);
                } else {
                    blocked = true;
                }
            }
        }
        granted.forEach(reservation -> reservation.onGrant.run());
    }

    /** Room for one frame. */
    final class Reservation {
        private final int bytes;
        private final Runnable onGrant;
        private volatile boolean granted;

        private Reservation(int bytes, Runnable onGrant) {
            this.bytes = bytes;
            this.onGrant = onGrant;
        }

        boolean isGranted() {
            return granted;
        }

        /** Gives the room back, or stops waiting for it. Call it once. */
        void release() {
            change(() -> free += waiting.remove(this) ? 0 : bytes);
        }
    }
}
