package dev.tenon.jdbc.internal.sql;

import dev.tenon.jdbc.internal.sql.QueryBlock.Filter;
import dev.tenon.jdbc.internal.sql.QueryBlock.Source;
import dev.tenon.jdbc.internal.sql.QueryBlock.Trait;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a list of tables and joins into its block, with the tables that each join's condition restricts. */
final class FromClauseParser {
    private static final Set<String> JOIN_TYPES = SqlToken.words("INNER CROSS LEFT RIGHT FULL OUTER NATURAL");
    private static final Set<String> INDEX_HINTS = Set.of("USE", "FORCE", "IGNORE");
    private static final Set<String> AFTER_QUERY =
            SqlToken.words("UNION INTERSECT EXCEPT MINUS ORDER LIMIT OFFSET FETCH FOR");

    private final ReadShapeParser queries;
    private final QueryBlock block;
    private final ReadShapeParser.Context context;
    private final BitSet declarations;

    /** Whether joins nest without brackets, as in {@code a JOIN b JOIN c ON x ON y}. */
    private boolean irregular;

    FromClauseParser(ReadShapeParser queries, QueryBlock block, ReadShapeParser.Context context, BitSet declarations) {
        this.queries = queries;
        this.block = block;
        this.context = context;
        this.declarations = declarations;
    }

    /** @param isTarget whether its name means a table even if a common table expression has it too */
    void parse(TokenSpan list, boolean isTarget) {
        list(list, isTarget);
        if (irregular) {
            block.filters().clear();
            block.nullable().addAll(block.sources());
        }
    }

    private void list(TokenSpan list, boolean isTarget) {
        ReadShapeParser.require(list.find(list.from(), "FROM") == list.to());
        for (TokenSpan chain : list.split(",")) {
            int first = block.sources().size();
            TokenSpan type = chain.before(chain.from());
            for (int start = chain.from(); start < chain.to(); ) {
                int joinAt = chain.find(start, "JOIN", "STRAIGHT_JOIN");
                int end = joinAt;
                while (joinAt < chain.to() && JOIN_TYPES.contains(chain.word(end - 1))) {
                    end--;
                }
                join(chain.part(start, end), type, first, isTarget);
                type = chain.part(end, joinAt);
                start = joinAt + 1;
            }
        }
    }

    /** @param first where the join's left side starts among the block's sources */
    private void join(TokenSpan joined, TokenSpan type, int first, boolean isTarget) {
        int conditionAt = joined.find(joined.from(), "ON", "USING");
        List<Source> before = List.copyOf(block.sources());
        factor(joined.before(conditionAt), isTarget);
        List<Source> both =
                List.copyOf(block.sources().subList(first, block.sources().size()));
        List<Source> left = both.subList(0, before.size() - first);
        List<Source> right = both.subList(left.size(), both.size());
        boolean keepsLeft = type.hasAnyWord("LEFT", "FULL");
        boolean keepsRight = type.hasAnyWord("RIGHT", "FULL");
        block.nullable().addAll(keepsLeft ? right : List.of());
        block.nullable().addAll(keepsRight ? before : List.of());
        boolean isUsing = joined.is(conditionAt, "USING", "(");
        if (type.hasAnyWord("NATURAL")) {
            block.traits().add(Trait.NATURAL);
        }
        if (isUsing || block.is(Trait.NATURAL)) {
            block.traits().add(Trait.MERGES_COLUMNS);
        }
        if (conditionAt < joined.to()) {
            TokenSpan condition = joined.after(conditionAt + 1);
            irregular |= condition.find(conditionAt + 1, "ON", "USING") < joined.to() || condition.hasAnyWord(":=");
            List<Source> restricted =
                    keepsLeft && keepsRight ? List.of() : keepsLeft ? right : keepsRight ? left : both;
            TokenSpan span = isUsing ? joined.inside(conditionAt + 1) : condition;
            block.filters().add(new Filter(span, isUsing, left, right, restricted));
            queries.expression(condition, context.in(block));
        }
    }

    private void factor(TokenSpan factor, boolean isTarget) {
        boolean lateral = factor.startsWith("LATERAL") && factor.size() > 1;
        boolean only = factor.startsWith("ONLY") && factor.syntax().has(Syntax.Feature.IMPLICIT_CALLS);
        int start = factor.from() + (lateral || only ? 1 : 0);
        if (!factor.is(start, "(")) {
            named(factor, start, isTarget);
            return;
        }
        TokenSpan inner = factor.inside(start);
        int end = factor.next(start);
        if (!isJoin(inner)) {
            queries.query(inner, inner, lateral ? context.in(block) : context, false);
        } else {
            int first = block.sources().size();
            list(inner, false);
            if (end == factor.to()) {
                return;
            }
            block.unclear()
                    .addAll(block.sources().subList(first, block.sources().size()));
        }
        add(null, "", factor, end);
    }

    private void named(TokenSpan factor, int start, boolean isTarget) {
        List<String> path = factor.path(start);
        QualifiedName name = QualifiedName.of(path);
        int end = start + 2 * path.size() - 1;
        declarations.set(start, end);
        if (factor.is(end, "(")) {
            queries.expression(factor.part(end, factor.next(end)), context.in(block));
            add(null, name.name(), factor, factor.next(end));
            return;
        }
        Syntax syntax = factor.syntax();
        boolean isExpression =
                !isTarget && path.size() == 1 && context.expressions().contains(name.name());
        boolean isDual = factor.is(start, "DUAL") && syntax.has(Syntax.Feature.VARIABLES);
        boolean mayBeTable = !isDual && (!isExpression || syntax.has(Syntax.Feature.TABLES_HIDE_EXPRESSIONS));
        Source source = add(mayBeTable ? name : null, name.name(), factor, end);
        if (isExpression) {
            block.unclear().add(source);
        }
    }

    /** Reads what follows a source: its alias and hints. */
    private Source add(@Nullable QualifiedName name, String bareLabel, TokenSpan factor, int from) {
        int at = factor.is(from, "AS") ? from + 1 : from;
        boolean hasAlias = factor.token(at).isName() && !INDEX_HINTS.contains(factor.word(at));
        Source source = new Source(name, hasAlias ? factor.name(at) : bareLabel, factor.from());
        block.sources().add(source);
        at += hasAlias ? 1 : 0;
        while (INDEX_HINTS.contains(factor.word(at))) {
            at = factor.next(factor.find(at, "("));
        }
        if (at < factor.to()) {
            block.unclear().add(source);
            queries.expression(factor.after(from), context.in(block));
        } else {
            declarations.set(from, factor.to());
        }
        return source;
    }

    /** A join may start with a subquery in brackets, and so may a query. */
    private static boolean isJoin(TokenSpan inner) {
        if (!inner.startsWith("(")) {
            return !inner.isQuery();
        }
        return inner.isBracketed()
                ? isJoin(inner.inside(inner.from()))
                : !AFTER_QUERY.contains(inner.word(inner.next(inner.from())));
    }
}
