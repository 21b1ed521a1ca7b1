package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.SqlSavepoint;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.TableCache;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbc.internal.undo.capture.WriteKind;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.PreparedStatement;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Captures a statement with writes inside WITH. Each write becomes an expression that also returns its images, and one
 * under the write's own name hides those. A last expression leaves all images in a setting, to be read afterwards.
 */
final class PostgresWithWrites {
    private static final SqlSavepoint REHEARSAL = SqlSavepoint.named("tenon_rehearsal");
    private static final String MAIN = "tenon_main";
    private static final String IMAGES = "'tenon.images'";

    /** The number of its write, its image as RETURNING sees it, and its image before an update. */
    private static final int TEXTS_PER_ROW = 3;

    private record Write(Plan.Write plan, Table table) {
        boolean deletes() {
            return plan instanceof Plan.Modify modify && modify.delete();
        }

        boolean cascades() {
            return deletes()
                    && table.definition().children().stream().anyMatch(key -> key.onDelete() != ForeignKey.Action.NONE);
        }
    }

    private final CaptureAttempt attempt;
    private final PostgresRowFormat format;
    private final Plan.WithWrites plan;
    private final List<Write> writes = new ArrayList<>();

    /** How many rows the main statement wrote in the last run. */
    private long mainCount;

    PostgresWithWrites(CaptureAttempt attempt, PostgresRowFormat format, Plan.WithWrites plan) throws SQLException {
        this.attempt = attempt;
        this.format = format;
        this.plan = plan;
        for (Plan.Write write : plan.writes()) {
            writes.add(new Write(
                    write, attempt.writable(Plan.WithWrites.target(write).name(), WriteKind.of(write))));
        }
    }

    CapturedWrite run() throws SQLException {
        Sql statement = statement();
        ChangeCollector changes = new ChangeCollector(attempt);
        attempt.writer().makeRevertible();
        if (writes.stream().anyMatch(Write::cascades)) {
            watchCascades(statement, changes);
        }
        StatementResult result = attempt.writer().writeWithWholeResult(statement);
        for (RowChange change : readChanges()) {
            RowImage before = change.before();
            if (changes.watchesRegionOf(change.table())) {
                throw change.table()
                        .writeRefused(
                                "the same statement also cascades to it, and it has no primary key",
                                "Send the writes one by one.");
            } else if (before != null && changes.watches(change.table(), before)) {
                continue;
            } else if (change.after() == null && cascades(change.table())) {
                throw new UnimagedRowsException(change.table());
            }
            changes.add(change.table(), before, change.after());
        }
        changes.readAfterImages();
        return changes.toWrite(
                plan.mainWrite() == null ? result : ReturnedColumns.shown(attempt, plan.main(), result, 0, mainCount));
    }

    /** Only a run shows which rows it deletes, and so which rows their cascades reach. */
    private void watchCascades(Sql statement, ChangeCollector changes) throws SQLException {
        attempt.runner().update(REHEARSAL.set());
        attempt.writer().writeWithWholeResult(statement);
        List<RowChange> rehearsed = readChanges();
        attempt.runner().update(REHEARSAL.rollback());
        attempt.runner().update(REHEARSAL.release());
        attempt.writer().forgetWrite();
        for (Table table : writes.stream()
                .filter(Write::cascades)
                .map(Write::table)
                .distinct()
                .toList()) {
            var keys = rehearsed.stream()
                    .filter(change -> change.table().equals(table) && change.after() == null)
                    .map(change -> table.keyOf(change.lastImage()))
                    .toList();
            for (RowImage row : attempt.images().byKey(table, keys, true).values()) {
                changes.watchRemoval(table, row);
            }
        }
        changes.followForeignKeys();
    }

    private boolean cascades(Table table) {
        return writes.stream().anyMatch(write -> write.table.equals(table) && write.cascades());
    }

    private Sql statement() throws SQLException {
        List<Sql> expressions = new ArrayList<>();
        int number = 0;
        for (Plan.WithWrites.Expression expression : plan.expressions()) {
            Plan.Write write = expression.write();
            if (write == null) {
                expressions.add(attempt.sql(expression.all()));
            } else {
                TokenSpan listed = ReturnedColumns.listed(write.all());
                addWrite(
                        expressions,
                        number++,
                        expression.name().text(),
                        listed.isEmpty() ? List.of() : List.of(attempt.sql(listed)),
                        new Sql());
            }
        }
        Sql main = attempt.sql(plan.main());
        if (plan.mainWrite() != null) {
            List<Sql> items = ReturnedColumns.askedFor(attempt, writes.get(number).table, plan.main());
            Sql asWritten = Sql.of(", " + MAIN + " AS (")
                    .add(attempt.sql(ReturnedColumns.withoutReturning(plan.main())))
                    .add(" RETURNING ")
                    .add(Sql.join(", ", items))
                    .add(")");
            addWrite(expressions, number, MAIN, items, asWritten);
            main = Sql.of(items.isEmpty() ? "SELECT" : "SELECT * FROM " + MAIN);
        }
        expressions.add(Sql.of(imageKeeper()));
        return attempt.sql(plan.start())
                .add(" ")
                .add(Sql.join(", ", expressions))
                .add(" ")
                .add(main);
    }

    /** @param definition of the name, unless the application's WITH clause has one */
    private void addWrite(List<Sql> expressions, int number, String name, List<Sql> items, Sql definition)
            throws SQLException {
        Write write = writes.get(number);
        String image =
                format.image(write.table, Plan.WithWrites.target(write.plan).qualifier());
        OverwrittenRow overwritten = new OverwrittenRow("tenon.overwritten_" + number);
        Sql body = attempt.sql(ReturnedColumns.withoutReturning(write.plan.all()));
        if (write.plan instanceof Plan.Modify update && !update.delete()) {
            body = overwritten.inUpdate(attempt, update, write.table, image);
        } else if (write.plan instanceof Plan.Insert insert && insert.mode() == Plan.Insert.Mode.UPSERT) {
            body = overwritten.inUpsert(attempt, insert, image);
        }
        List<String> labels = items.isEmpty() ? List.of() : labels(name, definition);
        List<String> fields =
                IntStream.range(0, labels.size()).mapToObj(i -> "tenon_" + i).toList();
        List<Sql> returned = new ArrayList<>(List.of(Sql.of(image), Sql.of(overwritten.recall())));
        returned.addAll(items);
        String columns = Stream.concat(Stream.of("tenon_image", "tenon_overwritten"), fields.stream())
                .collect(Collectors.joining(", "));
        expressions.add(Sql.of("tenon_write_" + number + " (" + columns + ") AS (")
                .add(body)
                .add(" RETURNING ")
                .add(Sql.join(", ", returned))
                .add(")"));
        if (!labels.isEmpty()) {
            expressions.add(Sql.of(name + " (" + String.join(", ", labels) + ") AS (SELECT " + String.join(", ", fields)
                    + " FROM tenon_write_" + number + ")"));
        }
    }

    /** The quoted names of an expression's columns. The server only describes the query, and runs nothing. */
    private List<String> labels(String name, Sql definition) throws SQLException {
        Sql query = attempt.sql(plan.all().before(plan.main().from()))
                .add(definition)
                .add(" SELECT * FROM " + name);
        try (PreparedStatement statement = attempt.runner().connection().prepareStatement(query.text())) {
            query.bind(statement);
            ResultSetMetaData columns = statement.getMetaData();
            List<String> labels = new ArrayList<>();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                labels.add(format.quote(columns.getColumnLabel(i)));
            }
            return labels;
        }
    }

    /**
     * It inserts nothing. It is a write because the server runs those to their end even if nothing reads them. It takes
     * the other writes in the order that the server would: the main one, and then from the last to the first.
     */
    private String imageKeeper() {
        String texts = IntStream.iterate(writes.size() - 1, i -> i >= 0, i -> i - 1)
                .mapToObj(
                        i -> "SELECT unnest(ARRAY['" + i + "', tenon_image, tenon_overwritten]) FROM tenon_write_" + i)
                .collect(Collectors.joining(" UNION ALL "));
        String undoLog =
                format.quote(attempt.session().database().poolSettings().schema()) + "." + TableCache.UNDO_TABLE;
        return "tenon_images AS (INSERT INTO " + undoLog + " (part) SELECT 0 WHERE set_config(" + IMAGES + ", ARRAY("
                + texts + format.limit(TEXTS_PER_ROW * (attempt.limits().rowsLeft() + 1)) + ")::text, true) IS NULL)";
    }

    private List<RowChange> readChanges() throws SQLException {
        Sql query =
                Sql.of("SELECT CAST(current_setting(" + IMAGES + ") AS text[]), set_config(" + IMAGES + ", '', true)");
        List<String> texts = attempt.runner()
                .one(query, result -> List.of((String[]) result.getArray(1).getArray()));
        attempt.limits().check(writes.get(0).table, texts.size() / TEXTS_PER_ROW, 0);
        List<RowChange> changes = new ArrayList<>();
        mainCount = 0;
        for (List<String> row : RowConditions.chunks(texts, TEXTS_PER_ROW)) {
            int number = Integer.parseInt(row.get(0));
            Write write = writes.get(number);
            if (!format.hasShapeOf(write.table, row.get(1))) {
                throw new StaleTableMetadataException(write.table);
            }
            int forms = write.table.lockForms().size();
            RowImage image = format.row(write.table, row.get(1), forms);
            RowImage overwritten = row.get(2).isEmpty() ? null : format.row(write.table, row.get(2), forms);
            changes.add(
                    write.deletes()
                            ? new RowChange(write.table, image, null)
                            : new RowChange(write.table, overwritten, image));
            mainCount += number == writes.size() - 1 ? 1 : 0;
        }
        return changes;
    }
}
