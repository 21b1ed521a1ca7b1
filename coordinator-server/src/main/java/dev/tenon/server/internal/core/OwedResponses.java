package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.RawXid;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The requests about transactions that a leader has yet to answer. */
final class OwedResponses {
    private record Owed(long number, Submission submission, long until) {}

    private final Map<RawXid, List<Owed>> byXid = new HashMap<>();
    private final NavigableSet<Owed> byTime =
            new TreeSet<>(Comparator.comparingLong(Owed::until).thenComparingLong(Owed::number));
    private long lastNumber;
    private long heapBytes;

    /** For a wait that the core will end. */
    void add(Submission submission) {
        add(submission, Long.MAX_VALUE);
    }

    void add(Submission submission, long until) {
        Owed owed = new Owed(++lastNumber, submission, until);
        heapBytes += submission.heapBytes();
        byXid.computeIfAbsent(submission.xid(), unused -> new ArrayList<>(1)).add(owed);
        if (until != Long.MAX_VALUE) {
            byTime.add(owed);
        }
    }

    /** Removes the matching requests, and returns them. */
    List<Submission> take(RawXid xid, Predicate<Submission> which) {
        return byXid.containsKey(xid) ? remove(xid, owed -> which.test(owed.submission())) : List.of();
    }

    /** It looks at every request. */
    List<Submission> takeAll(Predicate<Submission> which) {
        return List.copyOf(byXid.keySet()).stream()
                .flatMap(xid -> take(xid, which).stream())
                .toList();
    }

    /** Null if no request's time is up. */
    @Nullable
    Submission takeOverdue(long now) {
        if (nextTimer() > now) {
            return null;
        }
        Owed overdue = byTime.first();
        return remove(overdue.submission().xid(), owed -> owed.number() == overdue.number())
                .get(0);
    }

    long nextTimer() {
        return byTime.isEmpty() ? Long.MAX_VALUE : byTime.first().until();
    }

    boolean isEmpty() {
        return byXid.isEmpty();
    }

    long heapBytes() {
        return heapBytes;
    }

    private List<Submission> remove(RawXid xid, Predicate<Owed> which) {
        List<Owed> all = Objects.requireNonNull(byXid.get(xid));
        List<Submission> taken = new ArrayList<>(1);
        all.removeIf(owed -> {
            if (!which.test(owed)) {
                return false;
            }
            byTime.remove(owed);
            heapBytes -= owed.submission().heapBytes();
            return taken.add(owed.submission());
        });
        if (all.isEmpty()) {
            byXid.remove(xid);
        }
        return taken;
    }
}
