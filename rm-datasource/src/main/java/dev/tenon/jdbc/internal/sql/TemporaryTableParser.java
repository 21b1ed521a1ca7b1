package dev.tenon.jdbc.internal.sql;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Recognises the statements that create and drop a session's temporary tables. */
final class TemporaryTableParser {
    private static final Set<String> BEFORE_TABLE =
            Set.of("OR", "REPLACE", "CACHED", "MEMORY", "LOCAL", "TEMP", "TEMPORARY");

    private TemporaryTableParser() {}

    /** Null for any other statement. A DROP need not say that its table is temporary, so the catalogue must. */
    static Plan.@Nullable TemporaryTable parse(TokenSpan all) {
        int at = all.from() + 1;
        while (BEFORE_TABLE.contains(all.word(at))) {
            at++;
        }
        boolean saysSo = all.before(at).hasAnyWord("TEMP", "TEMPORARY");
        if (!all.is(at, "TABLE") || all.source().hasExecutableComment()) {
            return null;
        }
        at += all.is(at + 1, "IF", "NOT", "EXISTS") ? 4 : all.is(at + 1, "IF", "EXISTS") ? 3 : 1;
        List<String> path = all.path(at);
        QualifiedName table = QualifiedName.of(path);
        TokenSpan rest = all.after(at + 2 * path.size() - 1);
        boolean commits = all.syntax().has(Syntax.Feature.COMMITTING_SETTINGS);
        if (all.startsWith("DROP")) {
            boolean isPlain = !rest.hasAnyWord(",") && (saysSo || !all.syntax().has(Syntax.Feature.DROP_TEMPORARY));
            return isPlain ? new Plan.TemporaryTable(ReferencedNames.NONE, table, false, saysSo, commits) : null;
        }
        boolean staysApart =
                !rest.hasAnyWord("INHERITS", "PARTITION", "EXECUTE") && !SqlAnalyzer.hasNestedWrite(rest, -1);
        return saysSo && staysApart
                ? new Plan.TemporaryTable(
                        ReferencedNames.of(rest), table, true, true, commits && !rest.hasAnyWord("TRANSACTIONAL"))
                : null;
    }
}
