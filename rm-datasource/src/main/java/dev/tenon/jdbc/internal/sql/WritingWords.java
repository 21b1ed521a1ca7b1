package dev.tenon.jdbc.internal.sql;

import java.util.Set;
import java.util.stream.IntStream;

/** Tells whether stored code may write, from the verbs in it. Most of them can also be the name of a column. */
public final class WritingWords {
    static final Set<String> DEFINITIONS = SqlToken.words("CREATE ALTER DROP TRUNCATE RENAME COMMENT GRANT REVOKE");

    private static final Set<String> VERBS =
            SqlToken.words("INSERT UPDATE DELETE REPLACE MERGE CALL EXECUTE COPY NOTIFY COMMIT");

    private static final Set<String> ALSO_FUNCTIONS = Set.of("INSERT", "REPLACE", "TRUNCATE");

    /** No statement starts after one of these. */
    private static final Set<String> BEFORE_NAME = SqlToken.words(
            ", = := || + - * / <> != SELECT DISTINCT WHERE AND OR BY INTO FROM JOIN WHEN CASE DECLARE SET");

    /** No verb is followed by one of these. */
    private static final Set<String> AFTER_NAME =
            SqlToken.words(", ) = := :: || + - * / < > <= >= <> != AS IS IN LIKE BETWEEN AND OR THEN WHEN");

    private WritingWords() {}

    /** Whether the body of a routine or a view has a statement that writes, or one that is made at run time. */
    public static boolean areIn(TokenSpan body) {
        return IntStream.range(body.from(), body.to()).anyMatch(i -> isVerb(body, i));
    }

    private static boolean isVerb(TokenSpan body, int at) {
        String word = body.word(at);
        if (!VERBS.contains(word) && !DEFINITIONS.contains(word)) {
            return body.is(at, "REFRESH", "MATERIALIZED");
        }
        String next = body.word(at + 1);
        boolean isName = BEFORE_NAME.contains(body.word(at - 1))
                || AFTER_NAME.contains(next)
                || (next.equals("(") && ALSO_FUNCTIONS.contains(word))
                || (next.equals("FROM") && !word.equals("DELETE"))
                || (Set.of("END", "ELSE", ";").contains(next) && !word.equals("COMMIT"))
                || (word.equals("COMMENT") && !next.equals("ON"));
        // A server may skip a neighbour that is in an executable comment.
        return (!isName || body.source().hasExecutableComment()) && !isLockingClause(body, at);
    }

    /** A cursor may be opened FOR a write too. */
    private static boolean isLockingClause(TokenSpan body, int at) {
        boolean mayLock = body.is(at - 1, "FOR", "UPDATE") || body.is(at - 3, "FOR", "NO", "KEY", "UPDATE");
        return mayLock
                && (!body.token(at + 1).isName()
                        || Set.of("OF", "NOWAIT", "SKIP", "WAIT", "INTO", "LIMIT", "OFFSET", "FETCH", "LOOP", "DO")
                                .contains(body.word(at + 1)));
    }
}
