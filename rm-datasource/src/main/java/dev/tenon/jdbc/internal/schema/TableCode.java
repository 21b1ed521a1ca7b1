package dev.tenon.jdbc.internal.schema;

import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.Volatility;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a table's own expressions do.
 *
 * @param checkCalls the functions that any write may call, as a CHECK does
 * @param defaultCalls the functions in each column's default, by its position
 * @param mayRejectOldRows whether it may hold rows that its checks would not let in again
 */
public record TableCode(
        ReferencedNames checkCalls, Map<Integer, ReferencedNames> defaultCalls, boolean mayRejectOldRows) {
    public static final TableCode NONE = new TableCode(ReferencedNames.NONE, Map.of(), false);

    /** A constraint is unvalidated if it was added without a look at the rows that were there. */
    public static TableCode of(List<String> checks, List<Column> columns, boolean unvalidated, Syntax syntax) {
        Map<Integer, ReferencedNames> defaults = new HashMap<>();
        for (int i = 0; i < columns.size(); i++) {
            ReferencedNames names = ReferencedNames.of(
                    Lexer.read(columns.get(i).defaultValue(), syntax, false).all());
            if (!names.isEmpty()) {
                defaults.put(i, names);
            }
        }
        TokenSpan all = Lexer.read(String.join(", ", checks), syntax, false).all();
        return new TableCode(ReferencedNames.of(all), defaults, unvalidated || Volatility.usesClock(all));
    }

    public List<ReferencedNames> allCalls() {
        return Stream.concat(Stream.of(checkCalls), defaultCalls.values().stream())
                .toList();
    }
}
