package dev.tenon.jdbc.internal.sql;

import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Finds the rows that a query locks. One whose keys cannot be selected beside its result counts as a plain read. */
final class LockingReadParser {
    private static final Set<String> AGGREGATES = SqlToken.words("""
            COUNT SUM MIN MAX AVG GROUP_CONCAT JSON_ARRAYAGG JSON_OBJECTAGG BIT_AND BIT_OR BIT_XOR STD STDDEV
            STDDEV_POP STDDEV_SAMP VARIANCE VAR_POP VAR_SAMP DISTINCT DISTINCTROW""");

    private LockingReadParser() {}

    static Plan parse(TokenSpan all, int verbAt) {
        if (all.isBracketed()) {
            return parse(all.inside(all.from()), all.from() + 1);
        }
        ReferencedNames names = ReferencedNames.of(all);
        int lockAt = all.find(verbAt, "FOR", "LOCK");
        boolean nested = locksInside(all.before(lockAt));
        if (lockAt == all.to() && !nested) {
            return new Plan.Read(names);
        }
        if (nested || !all.is(verbAt, "SELECT") || all.find(verbAt, "UNION", "INTERSECT", "EXCEPT") < all.to()) {
            return new Plan.Read(names, true);
        }
        int fromAt = all.find(verbAt, "FROM");
        if (fromAt == all.to() || all.is(fromAt + 1, "DUAL")) {
            return new Plan.Read(names);
        }
        int filterEnd = all.find(
                fromAt, "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FETCH", "INTO", "FOR", "LOCK");
        TokenSpan with = all.before(verbAt);
        TokenSpan source = all.part(fromAt, filterEnd);
        TokenSpan lock = all.part(lockAt, all.find(lockAt, "LIMIT", "OFFSET", "FETCH", "INTO"));
        List<TableRef> tables = TableRef.parse(all.part(fromAt + 1, source.find(fromAt, "WHERE")), with).stream()
                .filter(table -> table.name() != null && isLocked(table, lock))
                .toList();
        if (tables.isEmpty() || all.find(verbAt, "INTO") < all.to()) {
            return new Plan.Read(names, true);
        }
        boolean grouped = aggregates(all.part(verbAt, fromAt)) || all.find(fromAt, "GROUP") < all.to();
        return new Plan.LockingRead(names, all, with, fromAt, source, lock, tables, grouped);
    }

    /** A column may be called {@code count}, and a subquery's aggregate does not merge this query's rows. */
    private static boolean aggregates(TokenSpan items) {
        for (int i = items.from(); i < items.to(); i = items.next(i)) {
            String word = items.word(i);
            if (AGGREGATES.contains(word) && (word.startsWith("DISTINCT") || items.is(i + 1, "("))) {
                return true;
            } else if (word.equals("(") && !items.inside(i).isQuery() && aggregates(items.inside(i))) {
                return true;
            }
        }
        return false;
    }

    private static boolean locksInside(TokenSpan span) {
        for (int i = span.from(); i < span.to(); i = span.next(i)) {
            if (span.is(i, "(")) {
                TokenSpan inner = span.inside(i);
                if (inner.find(inner.from(), "FOR", "LOCK") < inner.to() || locksInside(inner)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static boolean isLocked(TableRef table, TokenSpan lock) {
        int of = lock.find(lock.from(), "OF");
        return of == lock.to()
                || lock.syntax().has(Syntax.Feature.LOCKS_LIST_COLUMNS)
                || IntStream.range(of, lock.to())
                        .anyMatch(i -> lock.token(i).isName() && lock.name(i).equalsIgnoreCase(table.label()));
    }
}
