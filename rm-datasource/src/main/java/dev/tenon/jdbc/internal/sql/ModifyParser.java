package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Finds the clauses of an UPDATE or a DELETE. */
final class ModifyParser {
    private static final Set<String> MODIFIERS = Set.of("LOW_PRIORITY", "QUICK", "IGNORE");

    private ModifyParser() {}

    static Plan parse(TokenSpan all, int verbAt) {
        int start = verbAt + 1;
        while (MODIFIERS.contains(all.word(start)) && all.syntax().has(Syntax.Feature.MULTI_TABLE_WRITES)) {
            start++;
        }
        int headEnd = all.find(start, "WHERE", "ORDER", "LIMIT", "FETCH", "RETURNING");
        int filterEnd = all.find(headEnd, "ORDER", "LIMIT", "FETCH", "RETURNING");
        int returningAt = all.find(filterEnd, "RETURNING");
        TokenSpan filter = all.part(headEnd + 1, filterEnd);
        if (all.is(headEnd, "WHERE") && (filter.isEmpty() || filter.startsWith("CURRENT", "OF"))) {
            throw new UnreadableSqlException("its WHERE is empty or names a cursor");
        }
        if (filter.hasAnyWord(":=")) {
            return new Plan.Refused(
                    all.word(verbAt),
                    "its WHERE assigns a variable, so a query may find other rows than the write would",
                    "Pick the rows with ORDER BY and LIMIT.");
        }
        TokenSpan body = all.part(start, headEnd);
        boolean delete = all.is(verbAt, "DELETE");
        List<TokenSpan> sources = new ArrayList<>();
        List<QualifiedName> deleted = new ArrayList<>();
        List<Assignment> assignments = List.of();
        if (delete) {
            readDeleteTargets(body, sources, deleted);
        } else {
            assignments = readAssignments(body, sources);
        }
        if (sources.stream().anyMatch(TokenSpan::isEmpty) || body.hasAnyWord("PORTION") || isTop(body)) {
            throw new UnreadableSqlException("a table was expected " + all.near(start));
        }
        TokenSpan with = all.before(verbAt);
        List<TableRef> tables = TableRef.parse(sources.get(0), with);
        if (tables.size() == 1) {
            // A target is a table even when a common table expression has its name.
            tables = TableRef.parse(sources.get(0));
        }
        if (sources.size() > 1) {
            tables.addAll(TableRef.parse(sources.get(1), with));
        }
        TokenSpan orderAndLimit = all.part(filterEnd, returningAt);
        return new Plan.Modify(
                ReferencedNames.of(all),
                all,
                delete,
                all.part(verbAt, start).hasAnyWord("IGNORE"),
                with,
                sources,
                tables,
                deleted,
                assignments,
                all.before(headEnd),
                WhereClause.parse(filter),
                all.after(filterEnd),
                orderAndLimit,
                orderAndLimit.find(filterEnd, "LIMIT", "FETCH") < returningAt,
                returningAt < all.to());
    }

    private static boolean isTop(TokenSpan body) {
        return body.startsWith("TOP") && !body.token(body.from() + 1).isName();
    }

    private static List<Assignment> readAssignments(TokenSpan body, List<TokenSpan> sources) {
        int setAt = body.find(body.from(), "SET");
        int fromAt = body.find(setAt, "FROM");
        sources.add(body.before(setAt));
        if (fromAt < body.to()) {
            sources.add(body.after(fromAt + 1));
        }
        List<Assignment> assignments = Assignment.parse(body.part(setAt + 1, fromAt));
        if (assignments.isEmpty()) {
            throw new UnreadableSqlException("it has no SET clause");
        }
        return assignments;
    }

    private static void readDeleteTargets(TokenSpan body, List<TokenSpan> sources, List<QualifiedName> deleted) {
        int fromAt = body.find(body.from(), "FROM");
        int usingAt = body.find(fromAt, "USING");
        TokenSpan listed;
        if (fromAt == body.to()) {
            sources.add(body);
            return;
        } else if (fromAt > body.from()) {
            listed = body.before(fromAt);
            sources.add(body.after(fromAt + 1));
        } else if (usingAt < body.to() && body.syntax().has(Syntax.Feature.MULTI_TABLE_WRITES)) {
            listed = body.part(fromAt + 1, usingAt);
            sources.add(body.after(usingAt + 1));
        } else {
            sources.add(body.part(fromAt + 1, usingAt));
            if (usingAt < body.to()) {
                sources.add(body.after(usingAt + 1));
            }
            return;
        }
        listed.split(",").forEach(target -> deleted.add(QualifiedName.of(target.path(target.from()))));
    }
}
