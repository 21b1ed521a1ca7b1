package dev.tenon.jdbc.internal.sql;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The tables that a script or a routine's body writes, and the procedures that it calls.
 *
 * @param isComplete false if it may write other tables too
 * @param hasDynamicSql whether it runs SQL that is made at run time
 */
public record WriteTargets(
        Set<QualifiedName> tables, Set<QualifiedName> procedures, boolean isComplete, boolean hasDynamicSql) {
    private static final Set<String> VERBS = SqlToken.words("INSERT REPLACE MERGE UPDATE DELETE");
    private static final Set<String> MODIFIERS =
            SqlToken.words("LOW_PRIORITY HIGH_PRIORITY DELAYED CONCURRENT QUICK IGNORE INTO FROM ONLY TABLE");

    /** After these words a verb names a lock, a trigger's event, or a clause of another write. */
    private static final Set<String> BEFORE_OTHER_USES = SqlToken.words("FOR KEY BEFORE AFTER ON OR");

    private static final Set<String> NO_TABLES = SqlToken.words("SET VALUES WHEN DEFAULT");
    private static final Set<String> OTHER_WRITES =
            SqlToken.words("CREATE ALTER DROP GRANT REVOKE TRUNCATE COPY LOAD NOTIFY");

    public static WriteTargets of(TokenSpan code) {
        Set<QualifiedName> tables = new LinkedHashSet<>();
        Set<QualifiedName> procedures = new LinkedHashSet<>();
        boolean isComplete = true;
        for (int i = code.from(); i < code.to(); i++) {
            String word = code.word(i);
            if (word.equals("CALL") && code.token(i + 1).isName()) {
                procedures.add(QualifiedName.of(code.path(i + 1)));
            } else if (isOtherWrite(code, i)) {
                isComplete = false;
            } else if (VERBS.contains(word) && !BEFORE_OTHER_USES.contains(code.word(i - 1))) {
                int at = i + 1;
                while (MODIFIERS.contains(code.word(at))) {
                    at++;
                }
                if (code.token(at).isName() && !NO_TABLES.contains(code.word(at))) {
                    tables.add(QualifiedName.of(code.path(at)));
                }
                isComplete &= !mayWriteSeveral(code, word, at);
            }
        }
        return new WriteTargets(tables, procedures, isComplete, code.hasAnyWord("EXECUTE"));
    }

    /** The source of a trigger begins with the statement that created it. */
    private static boolean isOtherWrite(TokenSpan code, int at) {
        boolean isTriggerHead = at == code.from() && code.is(at, "CREATE") && code.hasAnyWord("TRIGGER");
        return (OTHER_WRITES.contains(code.word(at)) && !code.is(at + 1, "(") && !isTriggerHead)
                || code.is(at, "REFRESH", "MATERIALIZED")
                || code.is(at, "COMMENT", "ON");
    }

    private static boolean mayWriteSeveral(TokenSpan code, String verb, int firstTable) {
        if (!code.syntax().has(Syntax.Feature.MULTI_TABLE_WRITES)
                || !(verb.equals("UPDATE") || verb.equals("DELETE"))) {
            return false;
        }
        TokenSpan list = code.part(firstTable, code.find(firstTable, "SET", "WHERE", ";"));
        return list.hasAnyWord(",", "(", "JOIN", "STRAIGHT_JOIN", "USING", "FROM");
    }
}
