package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.NumberHasher;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbc.internal.sql.MaskedSql;
import dev.tenon.jdbc.internal.sql.RequiredEquality;
import dev.tenon.jdbc.internal.sql.RequiredEquality.Value.Role;
import dev.tenon.jdbc.internal.sql.SqlToken;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The constants of a statement that a column must equal one of, or is given. */
record ColumnValues(List<RequiredEquality.Value> values) {
    /** A longer list is left out, which widens its read. */
    private static final int MAX_VALUES = 4096;

    boolean isOne() {
        return values.size() == 1 && values.get(0).role() == Role.ONE;
    }

    /** Null if one of them may equal anything. NULLs are left out, since they equal nothing. */
    @Nullable
    List<Integer> hashes(ValueHasher hasher, List<@Nullable Parameter> parameters) {
        List<Integer> hashes = new ArrayList<>(values.size());
        for (RequiredEquality.Value value : values) {
            TokenSpan span = unmasked(value.span(), parameters);
            Parameter parameter = parameter(span, parameters);
            if (value.role() == Role.SWITCH) {
                // Some SQL modes take an empty string for NULL.
                if (parameter == null || parameter.value() == null || "".equals(parameter.value())) {
                    return null;
                }
            } else if (value.role() == Role.ARRAY) {
                addElements(parameter == null ? null : parameter.value(), hasher, hashes);
            } else if (!span.startsWith("NULL")) {
                hashes.add(parameter == null ? hasher.ofLiteral(span) : hasher.ofParameter(parameter));
            }
        }
        hashes.removeIf(hash -> hash == ValueHasher.NULL);
        return hashes.size() > MAX_VALUES || hashes.contains(ValueHasher.UNKNOWN) ? null : hashes;
    }

    /** Whether the one value equals at most one of a unique column's. The number 0 may equal many strings. */
    boolean picksOne(Column column, List<@Nullable Parameter> parameters) {
        if (hashes(column.hasher(), parameters) != null) {
            return true;
        }
        TokenSpan span = unmasked(values.get(0).span(), parameters);
        Parameter parameter = parameter(span, parameters);
        Object value = parameter == null ? null : parameter.value();
        boolean isNumber = parameter == null
                ? span.token(span.from()).kind() != SqlToken.Kind.STRING
                : value instanceof Number || value instanceof Boolean || !parameter.isSentAsGiven();
        return !isNumber && !(column.hasher() instanceof NumberHasher);
    }

    private static TokenSpan unmasked(TokenSpan span, List<@Nullable Parameter> parameters) {
        return parameter(span, parameters) instanceof MaskedSql.Literal literal ? literal.span() : span;
    }

    private static @Nullable Parameter parameter(TokenSpan span, List<@Nullable Parameter> parameters) {
        SqlToken token = span.token(span.from());
        boolean isSet =
                token.kind() == SqlToken.Kind.PARAMETER && token.link() >= 0 && token.link() < parameters.size();
        return isSet ? parameters.get(token.link()) : null;
    }

    private static void addElements(@Nullable Object given, ValueHasher hasher, List<Integer> hashes) {
        Object elements;
        try {
            elements = given instanceof java.sql.Array array ? array.getArray() : given;
        } catch (SQLException unreadable) {
            elements = null;
        }
        if (elements == null || !elements.getClass().isArray() || elements instanceof byte[]) {
            hashes.add(ValueHasher.UNKNOWN);
            return;
        }
        for (int i = 0; i < java.lang.reflect.Array.getLength(elements); i++) {
            Object element = java.lang.reflect.Array.get(elements, i);
            hashes.add(element == null ? ValueHasher.NULL : hasher.ofObject(element));
        }
    }
}
