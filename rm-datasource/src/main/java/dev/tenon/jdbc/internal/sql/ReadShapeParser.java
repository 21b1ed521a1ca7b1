package dev.tenon.jdbc.internal.sql;

import dev.tenon.jdbc.internal.sql.QueryBlock.Filter;
import dev.tenon.jdbc.internal.sql.QueryBlock.Source;
import dev.tenon.jdbc.internal.sql.QueryBlock.Trait;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the query blocks of a statement. It throws {@link UnreadableSqlException} rather than overlook one. */
final class ReadShapeParser {
    private static final Set<String> READ_NOTHING = SqlToken.words(
            "BEGIN START COMMIT END ROLLBACK ABORT SAVEPOINT RELEASE HELP FETCH MOVE CLOSE USE RESET LOCK UNLOCK");

    private static final Set<String> SET_OPERATORS = Set.of("UNION", "INTERSECT", "EXCEPT", "MINUS");

    private static final Set<String> GROUPING = SqlToken.words("""
            COUNT SUM MIN MAX AVG GROUP_CONCAT JSON_ARRAYAGG JSON_OBJECTAGG BIT_AND BIT_OR BIT_XOR STD STDDEV STDDEV_POP
            STDDEV_SAMP VARIANCE VAR_POP VAR_SAMP ST_COLLECT ROWNUM""");

    /**
     * What the names in a part of the statement may mean.
     *
     * @param expressions the common table expressions in view
     */
    record Context(@Nullable QueryBlock block, Set<String> expressions) {
        Context in(@Nullable QueryBlock inner) {
            return new Context(inner, expressions);
        }
    }

    private final List<QueryBlock> blocks = new ArrayList<>();
    private final BitSet declarations = new BitSet();

    ReadShape parse(TokenizedSql source, @Nullable Plan plan, ReferencedNames names) {
        if (source.hasExecutableComment()) {
            throw new UnreadableSqlException("the server may skip a part of it");
        }
        TokenSpan all = source.all();
        // A name with Unicode escapes may be any.
        require(IntStream.range(0, all.to())
                .noneMatch(i -> all.is(i, "U", "&") && all.token(i + 2).kind() == SqlToken.Kind.QUOTED_NAME));
        List<TokenSpan> statements = all.split(";");
        Context top = new Context(null, Set.of());
        if (plan instanceof Plan.Modify modify) {
            modify(modify, with(modify.with(), top));
        } else if (plan instanceof Plan.Insert insert) {
            insert(insert, top);
        } else {
            statements.forEach(statement -> statement(statement, top, statements.size() == 1));
        }
        boolean switches = !blocks.isEmpty()
                && statements.stream().limit(statements.size() - 1L).anyMatch(ReadShapeParser::maySwitchSchema);
        return new ReadShape(blocks, declarations, names, true, switches);
    }

    private static boolean maySwitchSchema(TokenSpan statement) {
        SettingWords words = statement.syntax().settingWords();
        String text = statement.text().toLowerCase(Locale.ROOT);
        return words.isCalledIn(text)
                || (statement.startsWith("SET")
                        ? words.isNamedIn(text, 0)
                        : statement.startsWith("USE") || statement.startsWith("RESET"));
    }

    private void statement(TokenSpan all, Context top, boolean alone) {
        String verb = all.word(all.from());
        switch (verb) {
            case "SELECT", "WITH", "VALUES", "TABLE", "(" -> query(all, all, top, alone);
            case "DECLARE" -> embeddedQuery(all, top);
            case "EXPLAIN", "DESCRIBE", "DESC" -> {
                if (all.hasAnyWord("ANALYZE", "ANALYSE")) {
                    embeddedQuery(all, top);
                }
            }
            case "SET", "SHOW", "DO", "CALL" -> {
                boolean runsCode = all.startsWith("SET", "STATEMENT")
                        || (verb.equals("DO") && !all.syntax().has(Syntax.Feature.VARIABLES))
                        || (verb.equals("CALL") && !all.startsWith("CALL", "NEXT", "VALUE", "FOR"));
                require(!runsCode);
                expression(all, top);
            }
            default -> require(all.isEmpty() || (READ_NOTHING.contains(verb) && !all.hasAnyWord("ATOMIC")));
        }
    }

    private void embeddedQuery(TokenSpan all, Context top) {
        int start = all.from();
        while (start < all.to() && (!all.after(start).isQuery() || all.is(start, "WITH", "HOLD"))) {
            start = all.next(start);
        }
        require(start < all.to() && !WritingWords.areIn(all.before(start)));
        query(all.after(start), all.after(start), top, false);
    }

    /** Looks for subqueries. */
    void expression(TokenSpan span, Context context) {
        for (int i = span.from(); i < span.to(); i = span.next(i)) {
            require(!span.is(i, "SELECT"));
            if (span.token(i).kind() == SqlToken.Kind.OPEN) {
                TokenSpan inner = span.inside(i);
                if (inner.isQuery()) {
                    query(inner, inner, context, false);
                } else {
                    expression(inner, context);
                }
            }
        }
    }

    /** @param scope the query with all brackets around it, as an ORDER BY behind those may still name its columns */
    void query(TokenSpan span, TokenSpan scope, Context outer, boolean isMain) {
        int start = span.startsWith("WITH") ? endOfWith(span) : span.from();
        Context context = with(span.before(start), outer);
        List<TokenSpan> operands = operands(span.after(start));
        for (TokenSpan operand : operands) {
            int first = operand.from();
            if (operand.startsWith("SELECT")) {
                TokenSpan own = operands.size() == 1 ? scope.after(first) : operand;
                select(operand, newBlock(context, own, isMain && operands.size() == 1), context);
            } else if (operand.startsWith("TABLE") && !operand.is(first + 1, "(")) {
                QueryBlock block = newBlock(context, operand, false);
                block.traits().add(Trait.STAR);
                int end = endOfClause(operand, first + 1);
                tables(operand.part(first + 1, end), block, context);
                expression(operand.after(end), context.in(block));
            } else if (operand.startsWith("(")) {
                TokenSpan whole = operands.size() == 1 ? scope : operand;
                query(operand.inside(first), whole, context, isMain && span.isBracketed());
                require(operand.find(first, "FROM") == operand.to());
                expression(operand.after(operand.next(first)), context);
            } else {
                require(operand.startsWith("VALUES") || operand.startsWith("TABLE"));
                expression(operand, context);
            }
        }
    }

    private static int endOfWith(TokenSpan span) {
        int at = span.from();
        do {
            at = span.next(at);
        } while (at < span.to()
                && (span.is(at - 1, "AS")
                        || span.is(at - 1, "MATERIALIZED")
                        || !span.after(at).isQuery()));
        require(span.find(span.from(), "INSERT", "UPDATE", "DELETE", "MERGE") >= at);
        return at;
    }

    /** A later expression of a recursive list is taken for a table, which at worst adds a read. */
    private Context with(TokenSpan clause, Context outer) {
        if (clause.isEmpty()) {
            return outer;
        }
        boolean recursive = clause.is(clause.from() + 1, "RECURSIVE");
        Context context = outer;
        for (TokenSpan item : clause.after(clause.from() + (recursive ? 2 : 1)).split(",")) {
            int body = item.find(item.find(item.from(), "AS"), "(");
            // The lists of SEARCH and CYCLE have commas too.
            if (body < item.to()) {
                Set<String> names = new HashSet<>(context.expressions);
                names.add(item.name(item.from()));
                Context after = new Context(outer.block, names);
                query(item.inside(body), item.inside(body), recursive ? after : context, false);
                context = after;
            }
        }
        return context;
    }

    /** Some of the operators are not reserved, so they count only before a query. */
    private static List<TokenSpan> operands(TokenSpan span) {
        List<TokenSpan> operands = new ArrayList<>();
        int start = span.from();
        for (int i = start; i < span.to(); i = span.next(i)) {
            if (SET_OPERATORS.contains(span.word(i))) {
                int next = i + (span.is(i + 1, "ALL") || span.is(i + 1, "DISTINCT") ? 2 : 1);
                if (span.after(next).isQuery()) {
                    operands.add(span.part(start, i));
                    start = next;
                }
            }
        }
        operands.add(span.after(start));
        return operands;
    }

    private void select(TokenSpan span, QueryBlock block, Context context) {
        int fromAt = span.find(span.from(), "FROM");
        TokenSpan items = span.part(span.from() + 1, fromAt);
        output(items, block);
        int tablesEnd = endOfClause(span, fromAt + 1);
        int filterEnd = span.is(tablesEnd, "WHERE") ? endOfClause(span, tablesEnd + 1) : tablesEnd;
        TokenSpan tail = span.after(filterEnd);
        tables(span.part(fromAt + 1, tablesEnd), block, context);
        // QUALIFY is a name on most databases. Where it is a clause, its terms come too late to restrict anything.
        boolean qualifies = span.find(fromAt, "QUALIFY") < span.to();
        // A full-text score depends on how often a word occurs in the other rows.
        if (qualifies || span.hasAnyWord("AGAINST")) {
            block.filters().clear();
        } else {
            where(span.part(tablesEnd + 1, filterEnd), block);
        }
        expression(items, context.in(block));
        expression(span.after(tablesEnd), context.in(block));

        TokenSpan rest = block.scope().after(tablesEnd);
        int limitAt = rest.find(tablesEnd, "LIMIT");
        int lockAt = tail.find(filterEnd, "FOR", "LOCK");
        declarations.set(lockAt, tail.find(lockAt, "LIMIT", "OFFSET", "FETCH", "INTO"));

        mark(
                block,
                Trait.OFFSET,
                rest.hasAnyWord("OFFSET")
                        || rest.find(limitAt, ",") < rest.to()
                        || items.startsWith("TOP")
                        || items.startsWith("LIMIT"));
        mark(block, Trait.UNGROUPED, !qualifies && !groups(span));
    }

    private static boolean groups(TokenSpan select) {
        for (int i = select.from(); i < select.to(); i++) {
            if (select.is(i, "(") && select.inside(i).isQuery()) {
                i = select.next(i) - 1;
            } else if (GROUPING.contains(select.word(i)) && select.is(i + 1, "(")) {
                return true;
            }
        }
        return select.hasAnyWord("OVER", "ROWNUM", "SQL_CALC_FOUND_ROWS", ":=")
                || select.startsWith("SELECT", "DISTINCT", "ON")
                || select.find(select.from(), "GROUP", "HAVING", "INTO") < select.to();
    }

    /** OFFSET and WINDOW may be names. */
    private static int endOfClause(TokenSpan span, int start) {
        for (int at = start; ; at++) {
            at = span.find(
                    at, "WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FETCH", "INTO", "FOR",
                    "LOCK");
            boolean isName = span.is(at, "OFFSET")
                    ? !span.part(at + 1, at + 2).isConstant()
                    : span.is(at, "WINDOW") && !span.is(at + 2, "AS", "(");
            if (!isName) {
                return at;
            }
        }
    }

    private void modify(Plan.Modify plan, Context context) {
        TokenSpan all = plan.all();
        TokenSpan first = plan.sources().get(0);
        QueryBlock block = newBlock(context, all.after(first.from()), true);
        // A target is a table even when a common table expression has its name.
        boolean onlyTarget = TableRef.parse(first).size() == 1;
        new FromClauseParser(this, block, context, declarations).parse(first, onlyTarget);
        int headEnd = plan.head().to();
        int setEnd = headEnd;
        if (plan.sources().size() > 1) {
            tables(plan.sources().get(1), block, context);
            setEnd = plan.sources().get(1).from() - 1;
        }
        TokenSpan assignments = all.part(first.to(), setEnd);
        output(assignments, block);
        output(all.after(plan.orderAndLimit().to()), block);
        where(plan.filter().span(), block);
        expression(assignments, context.in(block));
        expression(all.after(headEnd), context.in(block));
    }

    private void insert(Plan.Insert plan, Context top) {
        TokenSpan all = plan.all();
        int verbAt = all.find(all.from(), "INSERT", "REPLACE", "MERGE");
        Context context = with(all.before(verbAt), top);
        TokenSpan query = plan.query();
        if (plan.mode() == Plan.Insert.Mode.MERGE_USING) {
            merge(all.after(verbAt + 2), context);
        } else if (query.isEmpty()) {
            expression(all.after(plan.head().to()), context);
        } else {
            // ON DUPLICATE KEY UPDATE may name the query's columns.
            TokenSpan rows = query.isQuery() ? query : query.after(query.from() + 1);
            query(rows, all.after(rows.from()), context, false);
            expression(all.after(query.to()), context);
        }
    }

    /** A MERGE is an outer join, in which the target's rows may be missing. */
    private void merge(TokenSpan span, Context context) {
        int usingAt = span.find(span.from(), "USING");
        int onAt = span.find(usingAt, "ON");
        int whenAt = span.find(onAt, "WHEN");
        require(span.is(whenAt + 1, "MATCHED") || span.is(whenAt + 1, "NOT", "MATCHED"));
        QueryBlock block = newBlock(context, span, true);
        new FromClauseParser(this, block, context, declarations).parse(span.before(usingAt), true);
        List<Source> target = List.copyOf(block.sources());
        block.nullable().addAll(target);
        tables(span.part(usingAt + 1, onAt), block, context);
        TokenSpan actions = span.after(whenAt);
        if (!actions.hasAnyWord("BY")) {
            block.filters().add(new Filter(span.part(onAt + 1, whenAt), false, List.of(), List.of(), target));
        }
        if (!actions.hasAnyWord("AND", "WHERE")) {
            output(actions, block);
        }
        expression(span.after(onAt), context.in(block));
    }

    private void tables(TokenSpan list, QueryBlock block, Context context) {
        new FromClauseParser(this, block, context, declarations).parse(list, false);
    }

    private static void where(TokenSpan filter, QueryBlock block) {
        // An assignment takes effect for rows that fail the filter too.
        if (!filter.isEmpty() && !filter.hasAnyWord(":=")) {
            block.filters().add(new Filter(filter, false, List.of(), List.of(), List.copyOf(block.sources())));
        }
    }

    private static void output(TokenSpan items, QueryBlock block) {
        block.outputs().add(items);
        for (int star = items.find(items.from(), "*"); star < items.to(); star = items.find(star + 1, "*")) {
            boolean endsItem =
                    star + 1 == items.to() || Set.of(",", "EXCEPT", "INTO").contains(items.word(star + 1));
            mark(block, Trait.STAR, endsItem && !items.is(star - 1, "."));
        }
    }

    private QueryBlock newBlock(Context context, TokenSpan scope, boolean isMain) {
        QueryBlock block = new QueryBlock(context.block, scope);
        mark(block, Trait.MAIN, isMain);
        blocks.add(block);
        return block;
    }

    private static void mark(QueryBlock block, Trait trait, boolean has) {
        if (has) {
            block.traits().add(trait);
        }
    }

    static void require(boolean understood) {
        if (!understood) {
            throw new UnreadableSqlException("it is not clear what it reads");
        }
    }
}
