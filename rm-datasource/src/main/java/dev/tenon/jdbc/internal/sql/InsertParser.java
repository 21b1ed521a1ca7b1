package dev.tenon.jdbc.internal.sql;

import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Finds the clauses of an INSERT, a REPLACE or a MERGE. */
final class InsertParser {
    private static final Set<String> MODIFIERS = Set.of("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE", "INTO");

    private final TokenSpan all;
    private final List<String> columns = new ArrayList<>();
    private final List<String> mergeKey = new ArrayList<>();
    private final List<List<TokenSpan>> rows = new ArrayList<>();
    private final List<Assignment> assignments = new ArrayList<>();
    private Mode mode;
    private TokenSpan query;
    private TokenSpan condition;
    private int at;

    private InsertParser(TokenSpan all, int verbAt) {
        this.all = all;
        mode = all.is(verbAt, "INSERT") ? Mode.INSERT : all.is(verbAt, "REPLACE") ? Mode.REPLACE : Mode.MERGE_BY_KEY;
        query = all.after(all.to());
        condition = query;
        at = verbAt + 1;
    }

    static Plan parse(TokenSpan all, int verbAt) {
        return new InsertParser(all, verbAt).parse();
    }

    private Plan parse() {
        boolean ignore = false;
        for (; MODIFIERS.contains(all.word(at)) && !all.is(at - 1, "INTO"); at++) {
            ignore |= all.is(at, "IGNORE");
        }
        TableRef table = table();
        TokenSpan head = all.before(at);
        int returningAt = all.find(at, "RETURNING");
        int tailAt;
        if (mode == Mode.MERGE_BY_KEY && all.find(at, "WHEN") < all.to() && all.find(at, "USING") <= at + 1) {
            tailAt = returningAt;
            mergeActions();
        } else {
            columnLists();
            int conflictAt = conflictClause(returningAt);
            tailAt = source(all.part(at, conflictAt));
            conflictAction(all.part(conflictAt, returningAt));
        }
        return new Plan.Insert(
                ReferencedNames.of(all),
                all,
                mode,
                ignore,
                table,
                head,
                columns,
                mergeKey,
                rows,
                query,
                all.after(tailAt),
                assignments,
                condition,
                returningAt < all.to());
    }

    private TableRef table() {
        List<String> path = all.path(at);
        QualifiedName name = QualifiedName.of(path);
        int end = at + 2 * path.size() - 1;
        TableRef table = new TableRef(name, name.name(), all.part(at, end).text());
        at = all.is(end, "PARTITION", "(") ? all.next(end + 1) : end;
        if (all.is(at, "AS")) {
            at += 2;
            return new TableRef(name, all.name(at - 1), all.part(at - 1, at).text());
        }
        return table;
    }

    private void columnLists() {
        if (all.is(at, "(") && !all.inside(at).isQuery()) {
            names(all.inside(at), columns);
            at = all.next(at);
        }
        if (all.is(at, "KEY", "(")) {
            names(all.inside(at + 1), mergeKey);
            at = all.next(at + 1);
        }
        if (all.is(at, "OVERRIDING")) {
            at += 3;
        }
    }

    private static void names(TokenSpan list, List<String> names) {
        for (TokenSpan item : list.split(",")) {
            names.add(QualifiedName.of(item.path(item.from())).name());
        }
    }

    private int conflictClause(int end) {
        int on = all.find(at, "ON");
        while (on < end && !all.is(on + 1, "DUPLICATE", "KEY") && !all.is(on + 1, "CONFLICT")) {
            on = all.find(on + 1, "ON");
        }
        return Math.min(on, end);
    }

    /** Returns where the rows end, which is before a row alias. */
    private int source(TokenSpan source) {
        int end = source.to();
        if (source.is(at, "DEFAULT", "VALUES")) {
            rows.add(List.of());
        } else if (source.is(at, "SET")) {
            end = source.find(at, "AS");
            List<Assignment> values = Assignment.parse(source.part(at + 1, end));
            values.forEach(value -> columns.add(value.lastName()));
            rows.add(values.stream().map(Assignment::value).toList());
        } else if (source.is(at, "VALUES") || source.is(at, "VALUE")) {
            end = source.find(at, "AS");
            if (!valueRows(source.part(at + 1, end))) {
                rows.clear();
                query = source;
                end = source.to();
            }
        } else if (source.isQuery() || source.is(at, "DIRECT") || source.is(at, "SORTED")) {
            query = source;
        } else {
            throw new UnreadableSqlException("VALUES or a query was expected " + all.near(at));
        }
        return end;
    }

    private boolean valueRows(TokenSpan list) {
        for (TokenSpan item : list.split(",")) {
            TokenSpan row = item.startsWith("ROW") ? item.after(item.from() + 1) : item;
            if (!row.isBracketed()) {
                return false;
            }
            rows.add(row.inside(row.from()).split(","));
        }
        return !rows.isEmpty();
    }

    private void conflictAction(TokenSpan clause) {
        int updateAt = clause.find(clause.from(), "UPDATE");
        if (updateAt == clause.to()) {
            return;
        }
        mode = Mode.UPSERT;
        int start = updateAt + (clause.is(updateAt + 1, "SET") ? 2 : 1);
        int whereAt = clause.find(start, "WHERE");
        assignments.addAll(Assignment.parse(clause.part(start, whereAt)));
        condition = clause.after(whereAt + 1);
    }

    private void mergeActions() {
        mode = Mode.MERGE_USING;
        for (int update = all.find(at, "UPDATE"); update < all.to(); update = all.find(update + 1, "UPDATE")) {
            int end = all.find(update, "WHEN", "WHERE", "RETURNING");
            while (all.is(end, "WHEN") && !all.is(end + 1, "MATCHED") && !all.is(end + 1, "NOT", "MATCHED")) {
                end = all.find(end + 1, "WHEN", "WHERE", "RETURNING");
            }
            assignments.addAll(Assignment.parse(all.part(update + 2, end)));
        }
    }
}
