package dev.tenon.jdbc.internal.sql;

import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a statement reads tables, as far as its text tells.
 *
 * @param declarations the tokens that name a table or give it an alias, and so name no column
 * @param isComplete false if it may also read in a way that was not understood
 * @param switchesSchema whether one of its statements may change what the names in a later one mean
 */
public record ReadShape(
        List<QueryBlock> blocks,
        BitSet declarations,
        ReferencedNames names,
        boolean isComplete,
        boolean switchesSchema) {
    /** For any text at all, with the plan that {@link SqlAnalyzer} gives it. */
    public static ReadShape of(String sql, Syntax syntax, boolean prepared, @Nullable Plan plan) {
        ReferencedNames names = ReferencedNames.NONE;
        try {
            TokenizedSql source = plan instanceof Plan.Captured captured
                    ? captured.all().source()
                    : Lexer.read(sql, syntax, prepared);
            if (plan instanceof Plan.WithWrites || plan instanceof Plan.TemporaryTable) {
                return new ReadShape(List.of(), new BitSet(), plan.referencedNames(), true, false);
            }
            // A plan lists none for a statement that runs no query, before which a lookup could come too early.
            names = plan == null || plan instanceof Plan.Irregular
                    ? ReferencedNames.of(source.all())
                    : plan.referencedNames();
            return new ReadShapeParser().parse(source, plan, names);
        } catch (UnreadableSqlException e) {
            return new ReadShape(List.of(), new BitSet(), names, false, false);
        }
    }
}
