package dev.tenon.jdbc.internal.sql;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The names in a statement behind which code may run. It may list too many, never too few.
 *
 * @param calls names before a bracket
 * @param relations names in a FROM clause, which may be views
 */
public record ReferencedNames(Set<QualifiedName> calls, Set<QualifiedName> relations) {
    public static final ReferencedNames NONE = new ReferencedNames(Set.of(), Set.of());

    /** Words before a bracket that no user can define. */
    private static final Set<String> RESERVED = SqlToken.words("""
            VALUES IN AND OR NOT EXISTS ON AS FROM JOIN WHERE SELECT SET USING WHEN THEN ELSE CASE BY ALL ANY UNION
            OVER CAST COALESCE NULLIF ROW COUNT SUM MIN MAX AVG BETWEEN LIKE DISTINCT HAVING KEY INDEX PARTITION
            CONFLICT RETURNING LATERAL ARRAY""");

    /** MySQL's own words for asking about the last statement, which a look in the catalogue would then be. */
    private static final Set<String> ABOUT_LAST_STATEMENT = Set.of("FOUND_ROWS", "ROW_COUNT", "DUAL");

    private static final Set<String> STARTS_TABLES = Set.of("FROM", "JOIN", "STRAIGHT_JOIN", "USING", "TABLE");
    private static final Set<String> ENDS_TABLES =
            Set.of("WHERE", "SET", "BY", "SELECT", "RETURNING", "HAVING", "LIMIT", "DUPLICATE", ";");

    private static final Set<String> USUAL_OPERATORS =
            Set.of("=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "*", "/", "%", "||");

    /** Functions with a FROM between their arguments. */
    private static final Set<String> TAKE_FROM = Set.of("EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "OVERLAY");

    private static final String IMPLICIT = ".";

    /** Whether this is a dot and then an operator or a field, as {@link Syntax.Feature#IMPLICIT_CALLS} has them. */
    public static boolean isImplicit(QualifiedName call) {
        return call.name().startsWith(IMPLICIT);
    }

    public static ReferencedNames of(TokenSpan span) {
        ReferencedNames names = new ReferencedNames(new HashSet<>(), new HashSet<>());
        names.collect(span, span.startsWith("UPDATE"));
        return names.isEmpty() ? NONE : names;
    }

    /** Like {@link #of}, with the targets of the writes in a routine's body. */
    public static ReferencedNames ofBody(TokenSpan body) {
        ReferencedNames names = new ReferencedNames(new HashSet<>(), new HashSet<>());
        names.collect(body, false);
        for (int i = body.from(); i < body.to(); i++) {
            boolean isTarget = body.is(i, "INTO")
                    && Set.of("INSERT", "IGNORE", "REPLACE", "MERGE").contains(body.word(i - 1));
            if (isTarget && body.token(i + 1).isName()) {
                names.relations.add(QualifiedName.of(body.path(i + 1)));
            } else if (body.is(i, "UPDATE")
                    && !body.is(i - 1, "FOR")
                    && !body.is(i - 1, "KEY")
                    && !body.is(i + 1, "ON")) {
                int start = body.is(i + 1, "IGNORE") ? i + 2 : i + 1;
                names.collect(body.part(start, body.find(start, "SET", ";")), true);
            }
        }
        return names;
    }

    public boolean isEmpty() {
        return calls.isEmpty() && relations.isEmpty();
    }

    private void collect(TokenSpan span, boolean startsInTables) {
        boolean hasImplicitCalls = span.syntax().has(Syntax.Feature.IMPLICIT_CALLS);
        boolean inTables = startsInTables;
        boolean tableIsDue = startsInTables;
        for (int i = span.from(); i < span.to(); i = span.next(i)) {
            String word = span.word(i);
            if (span.token(i).kind() == SqlToken.Kind.OPEN) {
                collect(span.inside(i), tableIsDue);
                tableIsDue = false;
            } else if (word.equals("FROM")
                    && TAKE_FROM.contains(span.source().all().word(span.from() - 2))
                    && !span.isQuery()) {
                tableIsDue = false;
            } else if (STARTS_TABLES.contains(word) || ENDS_TABLES.contains(word)) {
                inTables = STARTS_TABLES.contains(word);
                tableIsDue = inTables;
            } else if (ABOUT_LAST_STATEMENT.contains(word)
                    && word.equals("DUAL") == tableIsDue
                    && span.syntax().has(Syntax.Feature.VARIABLES)) {
                tableIsDue = false;
            } else if (word.equals(",")) {
                tableIsDue = inTables;
            } else if (span.token(i).isName() && !word.equals("OJ") && !word.equals("ONLY") && !word.equals("UPDATE")) {
                List<String> path = span.path(i);
                boolean isTarget = span.is(i - 1, "INTO");
                i += 2 * path.size() - 2;
                if (span.is(i + 1, "(") && !isTarget && !RESERVED.contains(word)) {
                    calls.add(QualifiedName.of(path));
                } else if (tableIsDue) {
                    relations.add(QualifiedName.of(path));
                } else if (hasImplicitCalls && span.is(i - 1, ".")) {
                    calls.add(new QualifiedName("", IMPLICIT + span.name(i)));
                }
                tableIsDue = false;
            } else if (hasImplicitCalls && isOperator(span, i) && !continuesOperator(span, i)) {
                int end = i + 1;
                while (continuesOperator(span, end)) {
                    end++;
                }
                String operator = span.part(i, end).text().replace("??", "?");
                if (!USUAL_OPERATORS.contains(operator)) {
                    calls.add(new QualifiedName("", IMPLICIT + operator));
                }
            }
        }
    }

    private static boolean isOperator(TokenSpan span, int index) {
        String word = span.word(index);
        return !word.isEmpty() && "+-*/<>=~!@#%^&|`?".indexOf(word.charAt(0)) >= 0;
    }

    private static boolean continuesOperator(TokenSpan span, int index) {
        return isOperator(span, index)
                && isOperator(span, index - 1)
                && span.token(index - 1).end() == span.token(index).start();
    }
}
