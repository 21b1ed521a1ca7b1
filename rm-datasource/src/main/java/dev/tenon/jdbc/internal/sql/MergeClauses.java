package dev.tenon.jdbc.internal.sql;

import java.util.stream.IntStream;

/**
 * The parts of a MERGE with a USING clause.
 *
 * @param target the table with its alias
 * @param actions from the first WHEN on
 */
public record MergeClauses(
        TokenSpan with, TokenSpan target, TableRef table, TokenSpan source, TokenSpan condition, TokenSpan actions) {
    public static MergeClauses of(Plan.Insert plan) {
        TokenSpan all = plan.all();
        int verbAt = SqlAnalyzer.verbAt(all);
        int usingAt = all.find(verbAt, "USING");
        int whenAt = all.find(usingAt, "WHEN");
        while (whenAt < all.to() && !all.is(whenAt + 1, "MATCHED") && !all.is(whenAt + 1, "NOT", "MATCHED")) {
            whenAt = all.find(whenAt + 1, "WHEN");
        }
        int onAt = whenAt;
        for (int on = all.find(usingAt, "ON"); on < whenAt; on = all.find(on + 1, "ON")) {
            onAt = on;
        }
        TokenSpan target = all.part(verbAt + 2, usingAt);
        return new MergeClauses(
                all.before(verbAt),
                target,
                TableRef.parse(target).get(0),
                all.part(usingAt + 1, onAt),
                all.part(onAt + 1, whenAt),
                all.after(whenAt));
    }

    /** Whether it may change rows that no row of its source matches. */
    public boolean reachesUnmatchedRows() {
        return IntStream.range(actions.from(), actions.to()).anyMatch(i -> actions.is(i, "MATCHED", "BY", "SOURCE"));
    }
}
