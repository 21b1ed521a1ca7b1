package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One table in a FROM clause.
 *
 * @param name null for a subquery, a function or a common table expression
 * @param label the alias, or else the bare name
 * @param qualifier the text that qualifies its columns
 */
public record TableRef(@Nullable QualifiedName name, String label, String qualifier) {
    private static final Set<String> NO_ALIAS = SqlToken.words("""
            ON USING JOIN INNER LEFT RIGHT FULL CROSS NATURAL STRAIGHT_JOIN USE FORCE IGNORE PARTITION TABLESAMPLE
            FOR WITH""");

    public boolean answersTo(QualifiedName written) {
        return label.equalsIgnoreCase(written.name())
                && (written.schema().isEmpty()
                        || name == null
                        || name.schema().isEmpty()
                        || name.schema().equalsIgnoreCase(written.schema()));
    }

    /** The qualifiers of the tables that a list of tables and joins has by name. */
    public static List<String> namedIn(TokenSpan list) {
        return parse(list).stream()
                .filter(table -> table.name != null)
                .map(TableRef::qualifier)
                .toList();
    }

    static List<TableRef> parse(TokenSpan list) {
        return parse(list, list.before(list.from()));
    }

    /** Reads a list of tables and joins. The names that {@code with} defines are no tables. */
    static List<TableRef> parse(TokenSpan list, TokenSpan with) {
        List<TableRef> tables = new ArrayList<>();
        for (int start = list.from(); start < list.to(); ) {
            int end = list.find(start, ",", "JOIN", "STRAIGHT_JOIN");
            TokenSpan factor = list.part(start, end);
            if (factor.is(start, "(") && !factor.inside(start).isQuery()) {
                tables.addAll(parse(factor.inside(start), with));
            } else {
                tables.add(factor(factor, with));
            }
            start = end + 1;
        }
        return tables;
    }

    private static TableRef factor(TokenSpan factor, TokenSpan with) {
        int start = factor.from();
        if ((factor.is(start, "ONLY") && factor.token(start + 1).isName()) || factor.is(start, "LATERAL")) {
            start++;
        }
        QualifiedName name = null;
        int at = start;
        if (!factor.is(start, "(")) {
            List<String> path = factor.path(start);
            name = QualifiedName.of(path);
            at += 2 * path.size() - 1;
        }
        String label = name == null ? "" : name.name();
        String qualifier = factor.part(start, at).text();
        if (factor.is(at, "(")) {
            name = null;
            at = factor.next(at);
        } else if (name != null && name.schema().isEmpty() && defines(with, name.name())) {
            name = null;
        }
        at = factor.is(at, "PARTITION", "(") ? factor.next(at + 1) : factor.is(at, "*") ? at + 1 : at;
        at = factor.is(at, "AS") ? at + 1 : at;
        if (factor.token(at).isName() && !NO_ALIAS.contains(factor.word(at))) {
            return new TableRef(name, factor.name(at), factor.part(at, at + 1).text());
        }
        return new TableRef(name, label, qualifier);
    }

    /** Whether this WITH clause has an expression of this name. */
    public static boolean defines(TokenSpan with, String name) {
        int first = with.from() + (with.is(with.from() + 1, "RECURSIVE") ? 2 : 1);
        return with.after(first).split(",").stream()
                .anyMatch(expression -> expression.name(expression.from()).equals(name));
    }
}
