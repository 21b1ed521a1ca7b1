package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The clients that have offered this leader to do one resource's phase two, and whose turn it is. */
final class ServingClients {
    private static final int MAX_SLOTS = 64;
    private static final int CLIENT_BYTES = 280;

    /** The kinds of lease that a client runs side by side. */
    enum Slot {
        COMMIT,
        RETRY,
        ROLLBACK,
        LOOK
    }

    /** One connection's offer, and the leases that it is working on. */
    final class Offer {
        private final long id;
        private final Caller caller;
        private final Map<Slot, Integer> leases = new EnumMap<>(Slot.class);
        private Wire.Serve terms;

        private Offer(long id, Caller caller, Wire.Serve terms) {
            this.id = id;
            this.caller = caller;
            this.terms = terms;
        }

        long id() {
            return id;
        }

        Caller caller() {
            return caller;
        }

        Wire.Serve terms() {
            return terms;
        }

        boolean canTake(Slot slot) {
            int slots = switch (slot) {
                case COMMIT, RETRY -> terms.getCommitSlots();
                case ROLLBACK -> terms.getRollbackSlots();
                case LOOK -> terms.getLooksForMarkers() ? terms.getRollbackSlots() : 0;
            };
            return caller.isPresent()
                    && hasCurrentIdentity()
                    && leases.getOrDefault(slot, 0) < Math.min(slots, slot == Slot.RETRY ? 1 : MAX_SLOTS);
        }

        void countLease(Slot slot, int change) {
            leases.merge(slot, change, Integer::sum);
        }

        private boolean hasCurrentIdentity() {
            return terms.getResource().getIdentity().equals(resource.identity());
        }
    }

    private final RegisteredResource resource;
    private final List<Offer> offers = new ArrayList<>();
    private int turn;

    ServingClients(RegisteredResource resource) {
        this.resource = resource;
    }

    /** Adds the caller's offer under this id, or changes its terms. Returns the change in heap, as {@link #remove} does. */
    long put(long id, Caller caller, Wire.Serve terms) {
        for (Offer offer : offers) {
            if (offer.caller.equals(caller)) {
                long before = heapBytes(offer.terms);
                offer.terms = terms;
                return heapBytes(terms) - before;
            }
        }
        offers.add(new Offer(id, caller, terms));
        return heapBytes(terms);
    }

    long remove(Caller caller) {
        for (int i = 0; i < offers.size(); i++) {
            if (offers.get(i).caller.equals(caller)) {
                return -heapBytes(offers.remove(i).terms);
            }
        }
        return 0;
    }

    /** Those that still take work, on terms that pass the test. */
    List<Caller> callers(Predicate<Wire.Serve> which) {
        return offers.stream()
                .filter(offer -> offer.hasCurrentIdentity() && !CommandValidation.stopsServing(offer.terms))
                .filter(offer -> which.test(offer.terms))
                .map(Offer::caller)
                .toList();
    }

    /** Takes turns, but passes over the client that last failed at this work: another may be newer or healthier. */
    @Nullable
    Offer choose(Predicate<Offer> able, long lastClientId) {
        Offer fallback = null;
        for (int i = 0; i < offers.size(); i++) {
            turn = (turn + 1) % offers.size();
            Offer offer = offers.get(turn);
            if (able.test(offer) && offer.caller.hasRoomForLease()) {
                if (offer.id != lastClientId) {
                    return offer;
                }
                fallback = offer;
            }
        }
        return fallback;
    }

    private static long heapBytes(Wire.Serve terms) {
        Wire.Resource named = terms.getResource();
        return CLIENT_BYTES + HeapCost.text(named.getName()) + HeapCost.text(named.getIdentity());
    }
}
