package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One SELECT, or the part of a write that picks its rows: a FROM clause with its conditions. Only the parser changes
 * its collections.
 *
 * @param outer the block whose columns it may refer to
 * @param scope all text that may name its columns
 * @param outputs the select list or the assignments, which have no say in which rows are picked
 * @param nullable the tables that an outer join may replace with NULLs
 * @param unclear the tables whose columns go by other names, or that are read in a way that is not understood
 */
public record QueryBlock(
        @Nullable QueryBlock outer,
        TokenSpan scope,
        List<TokenSpan> outputs,
        List<Source> sources,
        List<Filter> filters,
        Set<Source> nullable,
        Set<Source> unclear,
        Set<Trait> traits) {

    public enum Trait {
        /** It is the statement itself, and no subquery or operand. */
        MAIN,
        /** Each row of its result stands for one row of its join. */
        UNGROUPED,
        /** It has a bare star. */
        STAR,
        NATURAL,
        /** USING or NATURAL makes one column of two. */
        MERGES_COLUMNS,
        OFFSET
    }

    /**
     * One item of the FROM clause.
     *
     * @param name null for a subquery, a function or a common table expression
     * @param at the index of its first token
     */
    public record Source(@Nullable QualifiedName name, String label, int at) {}

    /**
     * A WHERE, ON or USING clause.
     *
     * @param left for a join, the sources before the keyword
     * @param right for a join, those after it
     * @param restricted the sources whose rows count only if they pass it
     */
    public record Filter(
            TokenSpan span, boolean isUsing, List<Source> left, List<Source> right, List<Source> restricted) {
        public List<TokenSpan> terms() {
            return isUsing ? span.split(",") : WhereClause.terms(span);
        }

        /** Whether it is the condition of a LEFT JOIN. */
        public boolean keepsLeftRows() {
            return !right.isEmpty() && restricted.equals(right);
        }
    }

    QueryBlock(@Nullable QueryBlock outer, TokenSpan scope) {
        this(
                outer,
                scope,
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>(),
                new HashSet<>(),
                new HashSet<>(),
                EnumSet.noneOf(Trait.class));
    }

    public boolean is(Trait trait) {
        return traits.contains(trait);
    }
}
