package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.CapturedWrite;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.KeylessRows;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.StatementResult;
import dev.tenon.jdbc.internal.undo.capture.UnimagedRowsException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Captures an insert into a table with no key. Such a table is often a long history with no index, so it is read only
 * where the new rows can be neither returned nor foreseen.
 */
final class KeylessInsert {
    private final MappedInsert insertion;
    private final CaptureAttempt attempt;
    private final Plan.Insert plan;
    private final Table table;
    private final ServerTraits server;

    KeylessInsert(MappedInsert insertion, ServerTraits server) {
        this.insertion = insertion;
        this.server = server;
        attempt = insertion.attempt();
        plan = insertion.plan();
        table = insertion.table();
    }

    /** Those that store a value as a cast gives it. */
    static TableKey foreseeableColumns(Table table) {
        return new TableKey(
                table.key().lockName(),
                table.key().parts().stream()
                        .filter(part -> isForeseeable(table, part.column()))
                        .toList(),
                true);
    }

    CapturedWrite run() throws SQLException {
        if (plan.mode() != Mode.INSERT && !table.uniques().isEmpty()) {
            throw table.writeRefused(
                    "it may overwrite rows, and the table has no primary key",
                    "Send an UPDATE, and an INSERT if it finds no row.");
        }
        attempt.writer().makeRevertible();
        if (server.takesReturning()
                && !plan.returnsRows()
                && !attempt.request().keys().wanted()) {
            return insertReturning();
        } else if (!plan.query().isEmpty()) {
            try (QueryRowSource source = new QueryRowSource(insertion, true)) {
                return insertAndCompare(source, candidates(source));
            }
        }
        ValuesRowSource source = new ValuesRowSource(attempt, insertion);
        source.compute();
        List<RowImage> candidates = candidates(source);
        boolean isForeseen = insertion.keyColumns().size() == table.columns().size()
                && !plan.ignore()
                && !attempt.missedRowsBefore()
                && candidates.stream().noneMatch(insertion::offersRefusedNull);
        return isForeseen ? insertForeseen(source, candidates) : insertAndCompare(source, candidates);
    }

    private CapturedWrite insertReturning() throws SQLException {
        ImageReader.Query image = new ImageReader.Query(
                new Sql(), List.of(), attempt.format().quote(table.name().name()), new Sql(), false);
        StatementResult written = attempt.writer()
                .writeReturningImage(attempt.sql(plan.all())
                        .add(" RETURNING ")
                        .add(attempt.images().selectList(table, image)));
        List<RowImage> rows = new ArrayList<>();
        attempt.images().read(table, image, written.resultSet(), (row, at) -> rows.add(row));
        return inserted(rows, written.withResults(rows.size(), null, null));
    }

    private CapturedWrite insertForeseen(RowSource source, List<RowImage> candidates) throws SQLException {
        List<RowImage> rows = new ArrayList<>();
        for (RowImage candidate : candidates) {
            rows.add(attempt.images().imageOf(table, candidate.values()));
        }
        StatementResult result = source.write(source.statement());
        if (result.affectedRows() != rows.size()
                || (result.warnings() != null && attempt.session().settings().cutsValues())) {
            throw new UnimagedRowsException(table);
        }
        return inserted(rows, result);
    }

    /** Compares the rows around the candidates before and after. A value that is cut to fit may end up anywhere. */
    private CapturedWrite insertAndCompare(RowSource source, List<RowImage> candidates) throws SQLException {
        boolean mayBeCut = attempt.missedRowsBefore()
                && (plan.ignore()
                        || attempt.session().settings().cutsValues()
                        || candidates.stream().anyMatch(insertion::offersRefusedNull));
        List<Sql> region = List.of(RowConditions.around(
                attempt.format(), table, ImageReader.ALIAS, mayBeCut ? List.of() : insertion.keyColumns(), candidates));
        List<RowImage> before = attempt.images().where(table, region, false, false);
        StatementResult result = source.write(source.statement());
        List<RowImage> rows = KeylessRows.without(attempt.images().where(table, region, false, false), before);
        if (rows.size() != result.affectedRows()) {
            throw new UnimagedRowsException(table);
        }
        return inserted(rows, result);
    }

    private List<RowImage> candidates(RowSource source) throws SQLException {
        return insertion.keyColumns().isEmpty() ? List.of() : source.candidates();
    }

    private CapturedWrite inserted(List<RowImage> rows, StatementResult result) throws SQLException {
        return new ChangeCollector(attempt).addInserted(table, rows).toWrite(result);
    }

    private static boolean isForeseeable(Table table, int position) {
        Column column = table.column(position);
        boolean storesCast = switch (column.kind()) {
            case NUMBER -> !column.type().equals("bit") && !column.type().equals("year");
            // An ENUM or a SET stores its own spelling, and has no lock form.
            case TEXT -> !column.is(Trait.OWN_CHARSET) || !column.lockForm().isEmpty();
            case BYTES -> column.imageTemplate().isEmpty();
            case INSTANT, JSON, LITERAL -> true;
        };
        return storesCast
                && !column.is(Trait.GENERATED)
                && !column.is(Trait.AUTO_INCREMENT)
                && !table.isSetByTrigger(position);
    }
}
