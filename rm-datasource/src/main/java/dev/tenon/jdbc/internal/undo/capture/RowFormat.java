package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How one database's rows become images, and images SQL. */
public interface RowFormat {
    default String quote(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    default String quote(QualifiedName name) {
        return (name.schema().isEmpty() ? "" : quote(name.schema()) + ".") + quote(name.name());
    }

    /** A select list that images the rows of a table. It must come last in its list. */
    String image(Table table, String qualifier);

    /** Whether the image at this column of the current row is of the table as it was described. */
    boolean hasShapeOf(Table table, ResultSet result, int first) throws SQLException;

    RowImage row(Table table, ResultSet result, int first) throws SQLException;

    /** A select item that images an expression of this column's type. */
    default Sql selectItem(Column column, Sql expression) {
        return column.imageTemplate().isEmpty() ? expression : Sql.fill(column.imageTemplate(), expression);
    }

    /** A select item that images an expression as this column would store it. */
    default Sql selectItemAsStored(Column column, Sql expression) {
        return selectItem(column, Sql.fill(column.castTemplate(), expression));
    }

    /** Reads an {@link #selectItem}. */
    @Nullable
    ByteString value(Column column, ResultSet result, int position) throws SQLException;

    /** Reads a table's key from consecutive {@link #selectItem}s. */
    default List<@Nullable ByteString> key(Table table, ResultSet result, int first) throws SQLException {
        List<@Nullable ByteString> key = new ArrayList<>();
        for (int column : table.keyColumns()) {
            key.add(value(table.column(column), result, first + key.size()));
        }
        return key;
    }

    /** An expression that gives the imaged value back. */
    Sql literal(Column column, ByteString value);

    default Sql literalOrNull(Column column, @Nullable ByteString value) {
        return value == null ? Sql.of("NULL") : literal(column, value);
    }

    /** A condition: the expression has this very image, and not merely an equal value. */
    Sql hasImage(Column column, Sql expression, ByteString image);

    /** A condition: these columns hold one of these tuples of images. */
    default Sql matchesAny(
            Table table, String qualifier, List<Integer> columns, List<List<@Nullable ByteString>> tuples) {
        List<List<Sql>> literals = new ArrayList<>();
        for (List<@Nullable ByteString> tuple : tuples) {
            literals.add(IntStream.range(0, columns.size())
                    .mapToObj(i -> literalOrNull(table.column(columns.get(i)), tuple.get(i)))
                    .toList());
        }
        return RowConditions.matchesAny(table, qualifier, columns, literals);
    }

    /**
     * Turns {@link #matchesAny} into a condition that the planner only checks. The statement's own filter then decides the
     * order of its rows, as it would without Tenon.
     */
    default Sql asResidualFilter(Sql among, int keys) {
        return among;
    }

    /** What follows a table's alias in a query that looks rows up by key. */
    default String keyHint(Table table) {
        return "";
    }

    default String limit(long rows) {
        return " FETCH FIRST " + rows + " ROWS ONLY";
    }

    /** What keeps a session's own row limit from cutting a result short. */
    default String noLimit() {
        return "";
    }

    /** The clause that locks rows as an UPDATE would or, if they may go or change their key, as a DELETE would. */
    default String lockClause(String label, boolean removing) {
        return " FOR UPDATE";
    }

    /** A slice of a write, for use in a query: its subqueries see the rows that they would see in the write. */
    default Sql forQuery(TokenSpan slice, List<@Nullable Parameter> parameters) throws SQLException {
        return slice.toSql(parameters);
    }

    /** A locking clause, as this list of tables and joins takes it. */
    default String lockOver(TokenSpan tables, String clause) {
        return clause;
    }

    /** An expression for {@link SessionSettings#namespace}; empty if {@link #hasShapeOf} tells tables apart. */
    String namespaceProbe();

    /**
     * The fetch size at which the driver does not hold a whole result in memory. Zero will do where drivers disagree on
     * it, as MySQL's do, since a LIMIT bounds the result anyway.
     */
    default int streamingFetchSize() {
        return 0;
    }

    /** Refuses a change whose before-image could not be written back. */
    default void requireRestorable(RowChange change) throws StatementRefusedException {}
}
