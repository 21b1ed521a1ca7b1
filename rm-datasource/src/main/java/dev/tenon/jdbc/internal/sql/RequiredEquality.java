package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A column that must equal one of some values, or else a condition is not true.
 *
 * @param column the names that dots join
 */
public record RequiredEquality(List<String> column, List<Value> values) {
    /** Words that look like a column, but are none. */
    private static final Set<String> NO_COLUMNS = SqlToken.words("""
            NULL TRUE FALSE ROWNUM CURRENT_USER CURRENT_ROLE CURRENT_SCHEMA CURRENT_CATALOG CURRENT_DATE SESSION_USER
            SYSTEM_USER""");

    /** Casts that leave a value as it is. */
    private static final Set<String> HARMLESS_CASTS = Set.of("UUID", "TEXT", "VARCHAR");

    /**
     * A parameter or a literal.
     */
    public record Value(TokenSpan span, Role role) {
        public enum Role {
            ONE,
            /** Each of its elements counts. */
            ARRAY,
            /** If it is NULL, the column may hold anything, as in {@code ? IS NULL OR name = ?}. */
            SWITCH
        }

        /** Null if the expression is anything else. */
        public static @Nullable Value of(TokenSpan span) {
            int last = span.to() - 1;
            if (span.size() == 3 && span.is(last - 1, "::") && HARMLESS_CASTS.contains(span.word(last))) {
                return of(span.before(last - 1));
            } else if (span.size() == 6 && span.startsWith("CAST", "(") && span.is(last - 2, "AS", "UUID")) {
                return of(span.part(last - 3, last - 2));
            }
            boolean isWord = span.size() == 1 && span.hasAnyWord("TRUE", "FALSE", "NULL");
            return isWord || span.isConstant() ? new Value(span, Role.ONE) : null;
        }
    }

    /** Those that one term of a filter requires. */
    public static List<RequiredEquality> of(TokenSpan term) {
        List<TokenSpan> alternatives = term.split("OR");
        if (alternatives.size() > 1) {
            return term.find(term.from(), "CASE", "XOR") < term.to() ? List.of() : commonTo(alternatives);
        }
        int sign = term.find(term.from(), "=", "IN");
        TokenSpan left = term.before(sign);
        TokenSpan right = term.after(sign + 1);
        if (term.is(sign, "IN")) {
            return right.isBracketed() ? among(left, right.inside(right.from()).split(",")) : List.of();
        } else if (right.startsWith("ANY") && right.after(right.from() + 1).isBracketed()) {
            return amongElements(left, right.inside(right.from() + 1));
        }
        List<RequiredEquality> forwards = among(left, List.of(right));
        return forwards.isEmpty() ? among(right, List.of(left)) : forwards;
    }

    /** The two columns that a term equates, or nothing. */
    public static List<List<String>> joinedColumns(TokenSpan term) {
        int sign = term.find(term.from(), "=");
        List<String> left = column(term.before(sign));
        List<String> right = column(term.after(sign + 1));
        return left.isEmpty() || right.isEmpty() ? List.of() : List.of(left, right);
    }

    /** The path of the column that is all of this span; empty if it is anything else. */
    public static List<String> column(TokenSpan span) {
        boolean isKeyword = span.hasAnyWord(NO_COLUMNS)
                || (span.hasAnyWord("USER") && !span.syntax().has(Syntax.Feature.DIGIT_FIRST_NAMES));
        return isKeyword ? List.of() : span.asPath();
    }

    private static List<RequiredEquality> commonTo(List<TokenSpan> all) {
        List<Value> switches = new ArrayList<>();
        List<TokenSpan> alternatives = new ArrayList<>();
        for (TokenSpan one : all) {
            if (one.size() == 3
                    && one.token(one.from()).kind() == SqlToken.Kind.PARAMETER
                    && one.is(one.from() + 1, "IS", "NULL")) {
                switches.add(new Value(one.before(one.from() + 1), Value.Role.SWITCH));
            } else {
                alternatives.add(one);
            }
        }
        Map<List<String>, List<Value>> common = new LinkedHashMap<>();
        for (int i = 0; i < alternatives.size(); i++) {
            Map<List<String>, List<Value>> own = new LinkedHashMap<>();
            for (TokenSpan term : WhereClause.terms(alternatives.get(i))) {
                of(term).forEach(equality -> own.put(equality.column, equality.values));
            }
            if (i == 0) {
                own.keySet().forEach(column -> common.put(column, new ArrayList<>(switches)));
            }
            common.keySet().retainAll(own.keySet());
            common.forEach((column, values) -> values.addAll(own.getOrDefault(column, List.of())));
        }
        return common.entrySet().stream()
                .map(entry -> new RequiredEquality(entry.getKey(), entry.getValue()))
                .toList();
    }

    private static List<RequiredEquality> amongElements(TokenSpan left, TokenSpan array) {
        int first = array.from();
        if (array.startsWith("ARRAY", "[") && array.next(first + 1) == array.to()) {
            return among(left, array.inside(first + 1).split(","));
        }
        boolean isParameter = array.size() == 1 && array.token(first).kind() == SqlToken.Kind.PARAMETER;
        return isParameter && !column(left).isEmpty()
                ? List.of(new RequiredEquality(column(left), List.of(new Value(array, Value.Role.ARRAY))))
                : List.of();
    }

    /** Each side is one value or a row of them. */
    private static List<RequiredEquality> among(TokenSpan left, List<TokenSpan> candidates) {
        List<TokenSpan> columns = fields(left);
        List<List<TokenSpan>> rows =
                candidates.stream().map(RequiredEquality::fields).toList();
        List<RequiredEquality> equalities = new ArrayList<>();
        if (rows.isEmpty() || rows.stream().anyMatch(row -> row.size() != columns.size())) {
            return equalities;
        }
        for (int i = 0; i < columns.size(); i++) {
            int position = i;
            List<Value> values = rows.stream()
                    .map(row -> Value.of(row.get(position)))
                    .filter(Objects::nonNull)
                    .toList();
            if (values.size() == rows.size() && !column(columns.get(i)).isEmpty()) {
                equalities.add(new RequiredEquality(column(columns.get(i)), values));
            }
        }
        return equalities;
    }

    private static List<TokenSpan> fields(TokenSpan span) {
        TokenSpan row = span.startsWith("ROW", "(") ? span.after(span.from() + 1) : span;
        return row.isQuery()
                ? List.of()
                : row.isBracketed() ? row.inside(row.from()).split(",") : List.of(span);
    }
}
