package dev.tenon.jdbc.internal.sql;

import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the rows that a query locks, if it locks any. */
final class LockingReadParser {
    static final String SUBJECT = "or check this locking read";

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
            return refuse("it locks rows in a subquery, a cursor or a UNION");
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
        if (tables.isEmpty()) {
            return refuse("it locks rows through a subquery");
        }
        if (all.find(verbAt, "INTO") < all.to()) {
            return refuse("it keeps its result in variables");
        }
        boolean grouped = aggregates(all.part(verbAt, fromAt)) || all.find(fromAt, "GROUP") < all.to();
        return new Plan.LockingRead(names, all, with, fromAt, source, lock, tables, grouped);
    }

    /**
     * Refuses a write or a setting that holds a locking read, which would return undecided rows. An UPDATE or DELETE may
     * pick its own rows that way, as a queue does, since it locks those that it writes.
     */
    static Plan unlessItLocksOthers(TokenSpan all, Plan plan) {
        List<TableRef> modified = plan instanceof Plan.Modify modify ? modify.tables() : List.of();
        QualifiedName own = modified.isEmpty() ? null : modified.get(0).name();
        boolean refused = !(plan instanceof Plan.Refused) && locksOthers(all, own);
        return refused ? refuse("it locks rows inside a write or a SET") : plan;
    }

    private static boolean locksOthers(TokenSpan span, @Nullable QualifiedName own) {
        int fromAt = span.find(span.from(), "FROM");
        int lockAt = span.find(fromAt, "FOR", "LOCK");
        if (lockAt < span.to()) {
            int listEnd = span.find(fromAt, "WHERE", "GROUP", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR", "LOCK");
            for (TableRef table : TableRef.parse(span.part(fromAt + 1, listEnd))) {
                QualifiedName name = table.name();
                boolean isOwn = own != null && name != null && name.name().equals(own.name());
                if (isLocked(table, span.after(lockAt)) && !isOwn) {
                    return true;
                }
            }
        }
        for (int i = span.from(); i < span.to(); i = span.next(i)) {
            if (span.is(i, "(") && locksOthers(span.inside(i), own)) {
                return true;
            }
        }
        return false;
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

    private static Plan refuse(String cause) {
        return new Plan.Refused(
                SUBJECT,
                cause + ", where Tenon cannot see their keys",
                "Lock them with a plain SELECT ... FROM table ... FOR UPDATE.");
    }
}
