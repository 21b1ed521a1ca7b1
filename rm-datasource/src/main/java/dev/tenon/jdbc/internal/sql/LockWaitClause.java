package dev.tenon.jdbc.internal.sql;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A statement's SKIP LOCKED, NOWAIT or WAIT.
 *
 * @param query the query that has it: the statement itself, or the one with which an UPDATE or DELETE picks its rows
 * @param limit how long it may wait for a row that it does not skip
 */
public record LockWaitClause(Plan.LockingRead query, boolean skips, Duration limit) {
    /** Null if the statement has none, or has several locking clauses that do not agree. */
    public static @Nullable LockWaitClause of(Plan.Captured plan) {
        if (plan instanceof Plan.LockingRead read) {
            return ofQuery(read);
        }
        if (!(plan instanceof Plan.Modify modify) || (modify.filter().isSelfContained() && !modify.joined())) {
            return null;
        }
        List<TokenSpan> locking = new ArrayList<>();
        collectLockingQueries(plan.all(), locking);
        return locking.size() == 1
                        && LockingReadParser.parse(
                                        locking.get(0), locking.get(0).from())
                                instanceof Plan.LockingRead read
                        && read.tables().stream()
                                .allMatch(table ->
                                        hasOneName(table, modify.tables().get(0)))
                ? ofQuery(read)
                : null;
    }

    private static boolean hasOneName(TableRef one, TableRef other) {
        return one.name() != null
                && other.name() != null
                && one.name().name().equals(other.name().name());
    }

    private static @Nullable LockWaitClause ofQuery(Plan.LockingRead query) {
        LockWaitClause last = ending(query, query.lock());
        boolean agreed = last != null
                && query.lock().split("FOR").stream()
                        .allMatch(clause -> clause.isEmpty() || last.equals(ending(query, clause)));
        return agreed ? last : null;
    }

    private static @Nullable LockWaitClause ending(Plan.LockingRead query, TokenSpan clause) {
        int last = clause.to() - 1;
        if (clause.is(last - 1, "SKIP", "LOCKED") || clause.is(last, "NOWAIT")) {
            return new LockWaitClause(query, clause.is(last, "LOCKED"), Duration.ZERO);
        } else if (clause.is(last - 1, "WAIT") && clause.token(last).kind() == SqlToken.Kind.NUMBER) {
            double seconds = Double.parseDouble(clause.after(last).text());
            return new LockWaitClause(query, false, Duration.ofMillis((long) (seconds * 1000)));
        }
        return null;
    }

    private static void collectLockingQueries(TokenSpan span, List<TokenSpan> into) {
        for (int i = span.from(); i < span.to(); i = span.next(i)) {
            if (span.is(i, "(")) {
                TokenSpan inner = span.inside(i);
                if (inner.find(inner.from(), "FOR", "LOCK") < inner.to()) {
                    into.add(inner);
                }
                collectLockingQueries(inner, into);
            }
        }
    }
}
