package dev.tenon.jdbc;

import dev.tenon.jdbc.HistoryCall.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Finds statements whose results a write changes, by trying many with the bare driver before it and after. Among
 * statements that are picked blindly, too few would be.
 */
final class AffectedStatements {
    private static final int QUERIES = 60;
    private static final int OTHERS = 40;
    private static final Pattern ID = Pattern.compile("\\{[1-9]}");

    /** A statement, and the rule of {@link SqlGrammar} that it is from. */
    record Candidate(String rule, Sql sql) {}

    private final SqlGrammar grammar;
    private final DataSource bare;
    private final Queue<Candidate> found = new ConcurrentLinkedQueue<>();

    AffectedStatements(SqlGrammar grammar, DataSource bare) {
        this.grammar = grammar;
        this.bare = bare;
    }

    @Nullable
    Candidate next() {
        return found.poll();
    }

    /** Makes the write, which must commit at once, and returns its result. Nobody else may hold a lock in the database. */
    String around(Sql sql, Supplier<String> write, Random random) {
        List<Candidate> candidates = new ArrayList<>();
        for (int i = 0; i < QUERIES + OTHERS; i++) {
            String rule = i < QUERIES ? SqlGrammar.QUERY : i % 4 == 0 ? SqlGrammar.LOCKING_READ : SqlGrammar.WRITE;
            String text = grammar.any(rule, random, "tried" + random.nextInt(1 << 20));
            candidates.add(new Candidate(rule, Sql.inAnyManner(withIdsOf(sql, text, random), random)));
        }
        List<String> before = results(candidates);
        String result = write.get();
        if (HistoryCall.changedRows(result)) {
            List<String> after = results(candidates);
            for (int i = 0; i < candidates.size(); i++) {
                if (!before.get(i).equals(after.get(i))) {
                    found.add(candidates.get(i));
                }
            }
        }
        return result;
    }

    /** Puts the write's ids in place of about half of the candidate's own. */
    private static String withIdsOf(Sql write, String candidate, Random random) {
        List<String> ids =
                ID.matcher(write.text()).results().map(MatchResult::group).toList();
        return ID.matcher(candidate)
                .replaceAll(own ->
                        ids.isEmpty() || random.nextBoolean() ? own.group() : ids.get(random.nextInt(ids.size())));
    }

    private List<String> results(List<Candidate> candidates) {
        List<String> results = new ArrayList<>();
        try (Connection connection = bare.getConnection()) {
            connection.setAutoCommit(false);
            for (Candidate candidate : candidates) {
                try {
                    results.add(candidate.sql.runOn(connection));
                } catch (SQLException deadlockWithAnUndo) {
                    results.add("");
                    connection.rollback();
                }
                if (!candidate.rule.equals(SqlGrammar.QUERY)) {
                    connection.rollback();
                }
            }
        } catch (SQLException e) {
            throw new AssertionError(e);
        }
        return results;
    }
}
